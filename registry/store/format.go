package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// format is the version of the data folder that this release writes. It stands in
// atoll/format.json, and in each record, note of an import, tag's history and file of state.
const format = 2

// errNewer is kept apart from ErrDamaged, since a repair replaces what is damaged.
var errNewer = errors.New("upgrade Atoll")

// document is the form of each JSON file that the store writes.
type document struct {
	Format  int             `json:"format"`
	Content json.RawMessage `json:"content,omitempty"`
}

// documentStart is how this release begins a document. What lies between that and the last brace is its content.
var documentStart = fmt.Appendf(nil, `{"format":%d,"content":`, format)

func (f *files) readDocument(ctx context.Context, path string) (document, error) {
	file, err := f.read(ctx, path)
	if err != nil {
		return document{}, err
	}
	return parseDocument(path, file)
}

func parseDocument(path string, file []byte) (doc document, err error) {
	err = json.Unmarshal(file, &doc)
	switch {
	case err != nil:
		return doc, damaged("%s: %w", path[1:], err)
	case doc.Format < 1:
		return doc, damaged("%s has no format", path[1:])
	case doc.Format > format:
		return doc, fmt.Errorf("%s has format %d, and this Atoll reads up to %d; %w", path[1:], doc.Format, format, errNewer)
	default:
		return doc, nil
	}
}

func (f *files) readJSON(ctx context.Context, path string, v any) error {
	file, err := f.read(ctx, path)
	if err != nil {
		return err
	}
	// To parse the document first would double the work.
	content, starts := bytes.CutPrefix(file, documentStart)
	content, ends := bytes.CutSuffix(content, []byte("}"))
	if starts && ends && json.Unmarshal(content, v) == nil {
		return nil
	}
	doc, err := parseDocument(path, file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(doc.Content, v); err != nil {
		return damaged("%s: %w", path[1:], err)
	}
	return nil
}

func (f *files) writeJSON(ctx context.Context, path string, v any) error {
	content, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return f.write(ctx, path, slices.Concat(documentStart, content, []byte("}")))
}

// checkNotNewer returns an [errNewer] if a later release has written the file.
func (f *files) checkNotNewer(ctx context.Context, path string) error {
	file, _ := f.read(ctx, path) // what cannot be read is nobody's
	if bytes.HasPrefix(file, documentStart) {
		return nil
	}
	if _, err := parseDocument(path, file); errors.Is(err, errNewer) {
		return err
	}
	return nil
}

// sameJSON reports whether two values would be stored alike.
func sameJSON[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}
