package push

import (
	"context"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// bundleRepository is one repository of a bundle.
type bundleRepository struct {
	*bundleSource
	name string
}

// Manifest returns a manifest of the bundle. It refuses that of another platform, whose layers are in no bundle and
// so at no registry.
func (r bundleRepository) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	ref := store.Ref{Repo: r.name, Digest: d}
	m, err := r.manifest(ctx, ref)
	if listed := r.listed[ref]; err == nil && listed != nil && listed.Partial && !m.IsIndex() {
		return nil, errLeftOut
	}
	return m, err
}

// Record marks each index as partial, and gives an empty record for the manifest of another platform. So an index
// may lack just those children, and the walk counts any other that it cannot find as lost.
func (r bundleRepository) Record(ctx context.Context, d digest.Digest) (store.Record, error) {
	listed := r.listed[store.Ref{Repo: r.name, Digest: d}]
	m, err := r.Manifest(ctx, d)
	index := err == nil && m.IsIndex()
	if listed == nil || listed.Partial && !index {
		return store.Record{Partial: index}, nil
	}
	return store.Record{Origin: store.Imported, Partial: index, Chart: listed.Chart}, nil
}

func (r bundleRepository) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	if size, has := r.file.Size(blob.Digest); has {
		content, err := r.file.Blob(blob.Digest)
		return content, size, err
	}
	content, size, err := r.registry.Blob(ctx, r.name, blob)
	return content, size, orLeftOut(err)
}

func (r bundleRepository) Referrers(_ context.Context, subject digest.Digest) (found []graph.Found, err error) {
	for _, m := range r.referrers[store.Ref{Repo: r.name, Digest: subject}] {
		found = append(found, graph.Found{Digest: m.Digest})
	}
	return found, nil
}
