package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// format is the version of the data folder that this release writes. It stands in
// atoll/format.json, and in each record, note of an import and file of state.
const format = 1

// errNewer is kept apart from ErrDamaged, since a repair replaces what is damaged.
var errNewer = errors.New("upgrade Atoll")

// document is the form of each JSON file that the store writes.
type document struct {
	Format  int             `json:"format"`
	Content json.RawMessage `json:"content,omitempty"`
}

func (s *Store) readDocument(ctx context.Context, path string) (doc document, err error) {
	file, err := s.driver.GetContent(ctx, path)
	if err != nil {
		return doc, s.translate(err)
	}
	switch err := json.Unmarshal(file, &doc); {
	case err != nil:
		return doc, fmt.Errorf("%w: %s: %w", ErrDamaged, path[1:], err)
	case doc.Format < 1:
		return doc, fmt.Errorf("%w: %s has no format", ErrDamaged, path[1:])
	case doc.Format > format:
		return doc, fmt.Errorf("%s has format %d, and this Atoll reads up to %d; %w", path[1:], doc.Format, format, errNewer)
	default:
		return doc, nil
	}
}

func (s *Store) writeDocument(ctx context.Context, path string, content json.RawMessage) error {
	file, err := json.Marshal(document{Format: format, Content: content})
	if err != nil {
		return err
	}
	return s.translate(s.driver.PutContent(ctx, path, file))
}

func (s *Store) readJSON(ctx context.Context, path string, v any) error {
	doc, err := s.readDocument(ctx, path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(doc.Content, v); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, path[1:], err)
	}
	return nil
}

func (s *Store) writeJSON(ctx context.Context, path string, v any) error {
	content, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.writeDocument(ctx, path, content)
}
