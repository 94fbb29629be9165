package control

import (
	"context"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// StoredFile is a plain file.
type StoredFile struct {
	URL    string        `json:"url"`
	Size   int64         `json:"size"`
	Digest digest.Digest `json:"digest"`
}

func storedFiles(ctx context.Context, s *store.Store) ([]StoredFile, error) {
	stored, err := s.Catalog.Files(ctx)
	files := make([]StoredFile, len(stored))
	for i, file := range stored {
		files[i] = StoredFile{URL: file.Name.String(), Size: file.Size, Digest: file.Digest}
	}
	return files, err
}

// lackingFiles returns those of urls whose files are not stored.
func lackingFiles(ctx context.Context, j job, urls []string) ([]string, error) {
	lacking := []string{} // null would read as no answer
	for _, url := range urls {
		name, err := naming.ParseFile(url)
		if err == nil {
			_, err = j.Store.Catalog.File(ctx, name)
		}
		if store.Lost(err) {
			lacking = append(lacking, url)
		} else if err != nil {
			return nil, err
		}
	}
	return lacking, nil
}
