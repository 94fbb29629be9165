package store

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// Imports reads the notes of what was imported. They are kept apart from the content, so
// that a loss can be told, and go only when a person or a keep rule deletes the name.
type Imports struct{ files *files }

// Import is a name that an import gave.
type Import struct {
	Repo   string        `json:"repo"`
	Tag    string        `json:"tag,omitempty"` // "" if it came by digest alone
	Digest digest.Digest `json:"digest"`
	// Version is set for a chart.
	Version string `json:"version,omitempty"`
	// File is the URL of a plain file.
	File string `json:"file,omitempty"`
	// Root means that an exporter wanted it for its own sake, and not only for a chart.
	Root bool `json:"root,omitempty"`
	// Kept says why the tag is not where the last import named it.
	Kept *problem.Error `json:"kept,omitempty"`
}

// The folders of one repository's notes.
const (
	importedTags    = "_tags"
	importedDigests = "_digests"
)

func (i Import) path() string {
	if i.Tag != "" {
		return path.Join(importsPath, i.Repo, importedTags, i.Tag+".json")
	}
	return path.Join(importsPath, i.Repo, importedDigests, fileName(i.Digest)+".json")
}

// List returns every name that was imported, sorted by repository.
func (is *Imports) List(ctx context.Context) ([]Import, error) { return is.list(ctx, is.read) }

// listSound is List less the notes that are damaged.
func (is *Imports) listSound(ctx context.Context) ([]Import, error) {
	return is.list(ctx, func(ctx context.Context, file string) (Import, error) {
		note, err := is.read(ctx, file)
		if errors.Is(err, ErrDamaged) {
			return note, ErrNotFound
		}
		return note, err
	})
}

func (is *Imports) list(ctx context.Context, read func(context.Context, string) (Import, error)) ([]Import, error) {
	repos, err := is.files.repositoriesUnder(ctx, importsPath)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, repo := range repos {
		for _, kind := range []string{importedDigests, importedTags} {
			folder := path.Join(importsPath, repo, kind)
			names, err := is.files.list(ctx, folder)
			if err != nil {
				return nil, err
			}
			for _, name := range slices.Sorted(slices.Values(names)) {
				if path.Ext(name) == ".json" {
					paths = append(paths, path.Join(folder, name))
				}
			}
		}
	}
	notes, err := gather(ctx, paths, read)
	var imports []Import
	for _, file := range paths {
		if note, ok := notes[file]; ok {
			imports = append(imports, note)
		}
	}
	return imports, err
}

func (is *Imports) read(ctx context.Context, file string) (note Import, err error) {
	err = is.files.readJSON(ctx, file, &note)
	if errors.Is(err, ErrDamaged) {
		err = problem.Of(err).Fix("delete that file, and import again")
	}
	return note, err
}

// note remembers one of p's names, if p is an import.
func (is *Imports) note(ctx context.Context, p Publication, tag string) error {
	if p.Import == nil {
		return nil
	}
	return is.add(ctx, Import{Repo: p.Repo, Tag: tag, Digest: p.Manifest.Digest, Version: p.Version, File: p.fileURL(), Root: p.Import.Root})
}

// noteKept remembers that a tag did not follow p, if p is an import.
func (is *Imports) noteKept(ctx context.Context, p Publication, tag TagOutcome, version string) error {
	if p.Import == nil {
		return nil
	}
	return is.add(ctx, Import{Repo: p.Repo, Tag: tag.Name, Digest: tag.Before, Version: version, File: p.fileURL(), Root: p.Import.Root, Kept: tag.Kept})
}

// add writes nothing that is known. A name that one exporter wanted for its own sake stays a root.
func (is *Imports) add(ctx context.Context, note Import) error {
	known, err := is.read(ctx, note.path())
	if err != nil && !Lost(err) {
		return err
	}
	note.Root = note.Root || known.Root
	if note.Digest == known.Digest {
		note.Version = cmp.Or(note.Version, known.Version)
	}
	if sameJSON(note, known) {
		return nil
	}
	return is.files.writeJSON(ctx, note.path(), note)
}

func (is *Imports) forget(ctx context.Context, name Import) error {
	return is.files.remove(ctx, name.path())
}
