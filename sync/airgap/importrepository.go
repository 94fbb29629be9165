package airgap

import (
	"context"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// fileRepository is one repository of a file.
type fileRepository struct {
	*fileSource
	name string
}

// lists reports whether the file describes a manifest. Any other is read from the store.
func (r fileRepository) lists(d digest.Digest) bool {
	return r.record == nil || r.listed[store.Ref{Repo: r.name, Digest: d}] != nil
}

func (r fileRepository) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	if !r.lists(d) {
		return r.store.Manifests.Get(ctx, r.name, d)
	}
	return r.store.Manifests.Unnamed(ctx, d)
}

func (r fileRepository) Record(ctx context.Context, d digest.Digest) (store.Record, error) {
	if r.record == nil {
		return store.Record{Partial: true}, nil // another tool's archive promises nothing, so one platform is enough
	}
	if !r.lists(d) {
		return r.store.Manifests.Record(ctx, r.name, d)
	}
	m := r.listed[store.Ref{Repo: r.name, Digest: d}]
	return store.Record{Origin: store.Imported, Partial: m.Partial, Findings: m.Findings, Chart: m.Chart}, nil
}

func (r fileRepository) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	return graph.StoredRepository{Store: r.store, Name: store.AnyRepo}.Blob(ctx, blob)
}

// Referrers is for the check of signatures. The walk needs none, since each is an item of its own.
func (r fileRepository) Referrers(ctx context.Context, subject digest.Digest) ([]graph.Found, error) {
	bySubject, err := r.referrers.Do(r.name, func() (map[digest.Digest][]graph.Found, error) { return r.readReferrers(ctx), nil })
	return bySubject[subject], err
}

func (r fileRepository) readReferrers(ctx context.Context) map[digest.Digest][]graph.Found {
	bySubject := map[digest.Digest][]graph.Found{}
	for _, it := range r.byRepo[r.name] {
		found := graph.Found{Digest: it.Digest}
		if m, err := r.Manifest(ctx, it.Digest); err == nil && m.Subject != nil {
			bySubject[m.Subject.Digest] = append(bySubject[m.Subject.Digest], found)
		}
		for _, tag := range it.Tags {
			if subject := naming.SubjectOf(tag.Name); subject != "" {
				bySubject[subject] = append(bySubject[subject], found)
			}
		}
	}
	return bySubject
}
