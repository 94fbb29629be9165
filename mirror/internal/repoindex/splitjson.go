package repoindex

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonSplitter cuts a JSON index into entries as it streams by.
type jsonSplitter struct {
	*json.Decoder
	index *Index
	value json.RawMessage // reused for every entry
}

func splitJSON(r io.Reader) (*Index, error) {
	s := &jsonSplitter{Decoder: json.NewDecoder(oneLine{r}), index: newIndex()}
	s.UseNumber()
	var keys rootKeys
	err := s.members(func(key string) error {
		if keys.see(key) {
			return s.members(s.chart)
		}
		return s.Decode(&s.value)
	})
	_, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the index is JSON that is cut short; try again, or ask its owner to generate it anew")
	case malformed:
		return nil, fmt.Errorf("the index is not valid JSON after byte %d: %w; ask its owner to generate it anew", s.InputOffset(), err)
	case err != nil:
		return nil, err
	}
	if err := keys.check(); err != nil {
		return nil, err
	}
	return s.index, nil
}

// members calls read for each key of the next object. It takes null and [], as PHP
// writes it, for an empty one.
func (s *jsonSplitter) members(read func(key string) error) error {
	open, err := s.Token()
	if err != nil || open == nil {
		return err
	}
	if open != json.Delim('{') && (open != json.Delim('[') || s.More()) {
		return errNoIndex
	}
	return s.restOfObject(read)
}

func (s *jsonSplitter) restOfObject(read func(key string) error) error {
	for s.More() {
		key, err := s.Token()
		if err != nil {
			return err
		}
		if err := read(fmt.Sprint(key)); err != nil {
			return err
		}
		if err := s.index.checkParts(); err != nil {
			return err
		}
	}
	_, err := s.Token()
	return err
}

func (s *jsonSplitter) chart(name string) error {
	l := s.index.listing(name)
	open, err := s.Token()
	if err != nil || open == nil {
		return err
	}
	if open == json.Delim('[') {
		return s.restOfList(l)
	}
	s.index.add(l, s.index.storeProblem(errNoList))
	if open != json.Delim('{') {
		return nil
	}
	return s.restOfObject(func(string) error { return s.Decode(&s.value) })
}

func (s *jsonSplitter) restOfList(l *listing) error {
	for s.More() {
		if err := s.Decode(&s.value); err != nil {
			return err
		}
		s.index.add(l, s.index.store(jsonEntry, s.value))
		if err := s.index.checkParts(); err != nil {
			return err
		}
	}
	_, err := s.Token()
	return err
}

// oneLine turns line breaks and tabs into spaces. Between tokens they mean the
// same, and in a string they would make the whole index invalid.
type oneLine struct{ io.Reader }

func (r oneLine) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		p[i] = max(c, ' ')
	}
	return n, err
}
