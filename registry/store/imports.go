package store

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

const (
	importsPath = "/atoll/imports"

	// No segment of a repository's name begins with an underscore.
	importedTags    = "_tags"
	importedDigests = "_digests"
)

// Import is a name that an import gave. It is kept apart from the content, so that a loss
// can be told, and goes only when a client deletes the name.
type Import struct {
	Repo   string        `json:"repo"`
	Tag    string        `json:"tag,omitempty"` // "" if it came by digest alone
	Digest digest.Digest `json:"digest"`

	// MovedAt is when the exporter last moved the tag, if it ever did.
	MovedAt time.Time `json:"movedAt,omitzero"`

	// Version is set for a chart.
	Version string `json:"version,omitempty"`
}

func (i Import) path() string {
	if i.Tag != "" {
		return path.Join(importsPath, i.Repo, importedTags, i.Tag+".json")
	}
	return path.Join(importsPath, i.Repo, importedDigests, i.Digest.Algorithm().String()+"-"+i.Digest.Encoded()+".json")
}

// NoteImport remembers a name that the store serves. It writes nothing that it knows.
func (s *Store) NoteImport(ctx context.Context, i Import) error {
	if err := s.statRevision(ctx, i.Repo, i.Digest); err != nil {
		return err
	}
	i.MovedAt = i.MovedAt.UTC()
	if known, err := s.LastImport(ctx, i); errors.Is(err, errNewer) || err == nil && known == i {
		return err
	}
	return s.writeJSON(ctx, i.path(), i)
}

// LastImport returns what was noted of name's tag or, if it has none, of its digest.
func (s *Store) LastImport(ctx context.Context, name Import) (last Import, err error) {
	if name.Tag != "" && !naming.ValidTag(name.Tag) || name.Tag == "" && name.Digest.Validate() != nil {
		return last, ErrNotFound
	}
	err = s.readJSON(ctx, name.path(), &last)
	return last, err
}

// Imports returns every name that was imported, sorted by repository.
func (s *Store) Imports(ctx context.Context) ([]Import, error) { return s.importsIn(ctx, importsPath) }

func (s *Store) importsIn(ctx context.Context, folder string) (imports []Import, err error) {
	names, err := s.list(ctx, folder)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range names {
		more := make([]Import, 1)
		switch base := path.Base(folder); {
		case base != importedTags && base != importedDigests:
			if name != importedTags && name != importedDigests && !naming.Valid(name) {
				continue // a stray file
			}
			more, err = s.importsIn(ctx, path.Join(folder, name))
		case path.Ext(name) == ".json":
			err = s.readJSON(ctx, path.Join(folder, name), &more[0])
		default:
			continue
		}
		if err == nil {
			imports = append(imports, more...)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return imports, nil
}

// forgetImports drops the notes of a manifest that a client has deleted, and of its tags.
func (s *Store) forgetImports(ctx context.Context, key digestKey, tags []string) error {
	for _, tag := range append([]string{""}, tags...) {
		if err := s.remove(ctx, Import{Repo: key.repo, Tag: tag, Digest: key.digest}.path()); err != nil {
			return err
		}
	}
	return nil
}

// OnceTagged reports whether a tag has ever pointed at d.
func (s *Store) OnceTagged(ctx context.Context, repo, tag string, d digest.Digest) (bool, error) {
	if !naming.ValidTag(tag) {
		return false, nil
	}
	history, err := s.linked(ctx, path.Join(tagsPath(repo), tag, "index"))
	return slices.Contains(history, d), err
}
