package graph

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// stored is a store as a source.
type stored struct {
	store *store.Store
	tags  parallel.Once[[2]string, digest.Digest]
}

// Stored returns s as the source of one walk. It reads each tag once, so that the walk sees
// one state of a tag that moves meanwhile.
func Stored(s *store.Store) Source { return &stored{store: s} }

func (s *stored) Resolve(ctx context.Context, e *Edge) (Found, error) {
	found := Found{Repository: StoredRepository{s.store, e.Repo}, Digest: e.Digest}
	if e.Version != "" {
		return s.chart(ctx, e, found)
	}
	if e.Tag == "" {
		return found, nil
	}
	tagged, err := s.tags.Do([2]string{e.Repo, e.Tag}, func() (digest.Digest, error) {
		return s.store.Catalog.Tag(ctx, e.Repo, e.Tag)
	})
	switch {
	case e.Digest != "" && tagged != e.Digest: // a runtime that is given a digest never asks for the tag
		return found, nil
	case err != nil:
		return found, err
	case e.Pin != "" && tagged != e.Pin:
		return found, fmt.Errorf("its tag does not point at %s: %w", e.Pin, store.ErrNotFound)
	}
	found.Digest = tagged
	found.Tags = []store.Tag{{Name: e.Tag}}
	return found, nil
}

// chart finds the version that Helm would get.
func (s *stored) chart(ctx context.Context, e *Edge, found Found) (Found, error) {
	contents, err := s.store.Contents(ctx, e.Repo)
	if err != nil {
		return found, err
	}
	if err := contents.UnreadableWithin(e.Version); err != nil {
		return found, err
	}
	if chart := contents.Within(e.Version); chart != nil {
		found.Digest = chart.Manifest
		found.Version = chart.Metadata.Version
	} else if d, tagged := contents.Tags[naming.Tag(e.Version)]; tagged {
		_, err := s.store.Manifests.Chart(ctx, e.Repo, d)
		return found, cmp.Or(err, store.ErrNotFound) // which says why it is no chart
	} else {
		return found, store.ErrNotFound
	}
	for _, tag := range contents.TagsOf(found.Digest) {
		found.Tags = append(found.Tags, store.Tag{Name: tag})
	}
	return found, nil
}

// StoredRepository is one repository of a store.
type StoredRepository struct {
	Store *store.Store
	Name  string
}

// Manifest returns one that the repository serves.
func (r StoredRepository) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	return r.Store.Manifests.Get(ctx, r.Name, d)
}

// Record returns the stored record.
func (r StoredRepository) Record(ctx context.Context, d digest.Digest) (store.Record, error) {
	return r.Store.Manifests.Record(ctx, r.Name, d)
}

// Blob opens one that the repository serves.
func (r StoredRepository) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	content, err := r.Store.Blobs.Open(ctx, r.Name, blob.Digest)
	return storedBlob{content, r}, -1, err
}

// storedBlob marks bytes that were verified when they came, so that a mismatch is damage.
type storedBlob struct {
	io.ReadCloser
	StoredRepository
}

// Referrers returns the manifests that name subject, and those that a tag ties to it.
func (r StoredRepository) Referrers(ctx context.Context, subject digest.Digest) ([]Found, error) {
	referrers, err := r.Store.Catalog.Referrers(ctx, r.Name, subject)
	if err != nil {
		return nil, err
	}
	contents, err := r.Store.Contents(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	var found []Found
	for _, referrer := range referrers {
		found = append(found, Found{Digest: referrer.Digest})
	}
	for _, tag := range contents.AttachmentTags(subject) {
		found = append(found, Found{Digest: contents.Tags[tag], Tags: []store.Tag{{Name: tag}}})
	}
	return found, nil
}
