package store

import (
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
)

// Scan lists the whole store as it is in storage. It is read against the order of writing
// (tags, manifests, links, blobs), so that a write under way never looks like a name with
// nothing behind it.
type Scan struct {
	Repos map[string]*ScannedRepo
	Blobs map[digest.Digest]BlobFile
}

// ScannedRepo is the names in one repository.
type ScannedRepo struct {
	Tags      map[string]digest.Digest // "" for a tag that cannot be read
	Manifests []digest.Digest          // sorted
	// Links holds the blob that each link leads to, or "" for one that cannot be read.
	Links map[digest.Digest]digest.Digest
}

// BlobFile is the file of a blob or a manifest.
type BlobFile struct {
	Size    int64
	Written time.Time
}

// Stored returns the blob that a repository means by d.
func (sc *Scan) Stored(repo string, d digest.Digest) digest.Digest {
	if r := sc.Repos[repo]; r != nil && r.Links[d] != "" {
		return r.Links[d]
	}
	return d
}

// Scan reads the list of all content.
func (m *Maintenance) Scan(ctx context.Context) (*Scan, error) {
	repos, err := m.store.files.repositoriesUnder(ctx, reposPath)
	if err != nil {
		return nil, err
	}
	scan := &Scan{Repos: map[string]*ScannedRepo{}}
	for _, repo := range repos {
		scan.Repos[repo], err = m.scanRepo(ctx, repo)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", repo, err)
		}
	}
	scan.Blobs, err = m.store.Blobs.scan(ctx)
	return scan, err
}

func (m *Maintenance) scanRepo(ctx context.Context, repo string) (*ScannedRepo, error) {
	f := m.store.files
	names, err := f.list(ctx, tagsPath(repo))
	if err != nil {
		return nil, err
	}
	tags, err := gather(ctx, names, func(ctx context.Context, tag string) (digest.Digest, error) {
		return f.readLink(ctx, currentPath(repo, tag))
	})
	if err != nil {
		return nil, err
	}
	revisions, err := f.linked(ctx, revisionsPath(repo))
	if err != nil {
		return nil, err
	}
	layers, err := f.linked(ctx, layersPath(repo))
	if err != nil {
		return nil, err
	}
	links, err := gather(ctx, layers, func(ctx context.Context, d digest.Digest) (digest.Digest, error) {
		return f.readLink(ctx, linkPath(layersPath(repo), d))
	})
	return &ScannedRepo{Tags: tags, Manifests: revisions, Links: links}, err
}

// All yields the digest of every stored blob and manifest, in order. It lists each folder, since
// the S3 driver's Walk does not work on SeaweedFS.
func (b *Blobs) All(ctx context.Context) iter.Seq2[digest.Digest, error] {
	return func(yield func(digest.Digest, error) bool) {
		for _, algorithm := range []digest.Algorithm{digest.SHA256, digest.SHA384, digest.SHA512} {
			folder := path.Join(blobsPath, algorithm.String())
			prefixes, err := b.files.list(ctx, folder)
			if err != nil {
				yield("", err)
				return
			}
			slices.Sort(prefixes)
			for _, prefix := range prefixes {
				digests, err := b.files.digestsIn(ctx, path.Join(folder, prefix), algorithm)
				if err != nil {
					yield("", err)
					return
				}
				slices.Sort(digests)
				for _, d := range digests {
					if !yield(d, nil) {
						return
					}
				}
			}
		}
	}
}

func (b *Blobs) scan(ctx context.Context) (map[digest.Digest]BlobFile, error) {
	var digests []digest.Digest
	for d, err := range b.All(ctx) {
		if err != nil {
			return nil, err
		}
		digests = append(digests, d)
	}
	return gather(ctx, digests, func(ctx context.Context, d digest.Digest) (BlobFile, error) {
		info, err := b.files.stat(ctx, blobPath(d))
		if err != nil {
			return BlobFile{}, err
		}
		return BlobFile{Size: info.Size(), Written: info.ModTime()}, nil
	})
}

// TotalSize returns the bytes of all blobs and manifests.
func (b *Blobs) TotalSize(ctx context.Context) (size int64, err error) {
	blobs, err := b.scan(ctx)
	for _, blob := range blobs {
		size += blob.Size
	}
	return size, err
}
