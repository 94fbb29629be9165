package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// StoredFile is a plain file as its repository serves it.
type StoredFile struct {
	File
	Manifest digest.Digest
	Origin   Origin
	// Query is [FileRecord.Query].
	Query string
	// Modified is when it got these bytes here. It also moves on when a file goes back to earlier ones.
	Modified time.Time
}

// Blob describes the file's bytes.
func (f *StoredFile) Blob() ocispec.Descriptor {
	return ocispec.Descriptor{Digest: f.Digest, Size: f.Size}
}

// File returns the plain file that has name's host and path.
func (c *Catalog) File(ctx context.Context, name naming.File) (*StoredFile, error) {
	repo := name.Stored()
	contents, err := c.contents(ctx, repo)
	if err != nil {
		return nil, err
	}
	tag := name.Tag()
	if file := contents.Files[tag]; file != nil {
		return file, nil
	}
	d, tagged := contents.Tags[tag]
	if !tagged {
		return nil, ErrNotFound
	}
	_, err = c.readFile(ctx, repo, tag, d) // says if it is damaged
	return nil, cmp.Or(err, ErrNotFound)
}

// Files returns every plain file, sorted by its path at Atoll.
func (c *Catalog) Files(ctx context.Context) ([]*StoredFile, error) {
	repos, err := c.All(ctx)
	var files []*StoredFile
	for _, repo := range repos {
		for _, file := range repo.Files {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b *StoredFile) int { return cmp.Compare(a.Name.Served(), b.Name.Served()) })
	return files, err
}

// readFile returns nil unless the manifest d is of the very file that the tag stands for.
func (c *Catalog) readFile(ctx context.Context, repo, tag string, d digest.Digest) (*StoredFile, error) {
	m, err := c.manifests.Get(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	file := m.FileIn(repo)
	if file == nil || file.Name.Tag() != tag {
		return nil, nil
	}
	record, err := c.manifests.Record(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	link, err := c.files.stat(ctx, currentPath(repo, tag))
	if err != nil {
		return nil, err
	}
	return &StoredFile{File: *file, Manifest: d, Origin: record.Origin, Query: record.File.QueryHash(), Modified: link.ModTime().UTC()}, nil
}

// OnlyFiles reports whether the repository is there for plain files alone. No list of images or charts shows it.
func (c *Contents) OnlyFiles() bool { return len(c.Files) > 0 && len(c.Files) == len(c.Tags) }
