package repoindex

import (
	"cmp"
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
	}
	return s.index, cmp.Or(err, keys.check())
}

// members calls read for each key of the next object. It takes null and [], as PHP
// writes it, for an empty one.
func (s *jsonSplitter) members(read func(key string) error) error {
	open, err := s.Token()
	if err != nil || open == nil {
		return err
	}
	if open != json.Delim('{') && (open != json.Delim('[') || s.More()) {
		return ErrNoIndex
	}
	return s.rest(open, read)
}

// rest calls read for each value of the object or list that open began. Those of a list have no key.
func (s *jsonSplitter) rest(open json.Token, read func(key string) error) (err error) {
	for s.More() {
		var key json.Token
		if open == json.Delim('{') {
			key, err = s.Token()
		}
		if err != nil {
			return err
		}
		if err := read(fmt.Sprint(key)); err != nil {
			return err
		}
	}
	_, err = s.Token()
	return err
}

func (s *jsonSplitter) chart(name string) error {
	open, err := s.Token()
	if err := cmp.Or(err, s.index.add(name)); err != nil || open == nil {
		return err
	}
	if open == json.Delim('[') {
		return s.rest(open, func(string) error { return s.entry(name) })
	}
	if open == json.Delim('{') {
		err = s.rest(open, func(string) error { return s.Decode(&s.value) })
	}
	return cmp.Or(err, s.index.add(name, piece{problem: errNoList}))
}

func (s *jsonSplitter) entry(name string) error {
	if err := s.Decode(&s.value); err != nil {
		return err
	}
	return s.index.add(name, s.index.store(s.value, 0))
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
