package destination

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Manifest returns a manifest that an earlier push has left in a repository, by its digest or
// one of its tags. It is [store.ErrNotFound] if that is not there.
func (r *Registry) Manifest(ctx context.Context, ref store.Ref, tags []string) (*store.Manifest, error) {
	for _, repo := range []repository{r.repositoryOf(ref.Repo), r.originalsOf(ref.Repo)} {
		m, err := repo.read(ctx, ref.Digest.String())
		if m != nil {
			repo.noteBlobs(m.Blobs())
		}
		if m != nil || err != nil {
			return m, err
		}
	}
	for _, tag := range tags {
		m, err := r.repositoryOf(ref.Repo).read(ctx, tag)
		if err != nil {
			return nil, err
		}
		if original := untrimmed(m, ref.Digest); original != nil {
			return original, nil
		}
	}
	return nil, store.ErrNotFound
}

// CheckBlob returns nil if a repository there is known to have a blob, or else one of repos
// does. The first is where it belongs. A registry cannot be asked for a blob in any other way.
func (r *Registry) CheckBlob(ctx context.Context, d digest.Digest, repos ...string) error {
	var places []repository
	for _, repo := range repos {
		places = append(places, r.repositoryOf(repo))
	}
	for _, place := range slices.Insert(places, 1, r.originalsOf(repos[0])) {
		if r.holder(d) != "" {
			return nil
		}
		if has, err := place.hasBlob(ctx, d); has || err != nil {
			return err
		}
	}
	return store.ErrNotFound
}

// Blob opens one that [Registry.CheckBlob] finds.
func (r *Registry) Blob(ctx context.Context, repo string, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	if err := r.CheckBlob(ctx, blob.Digest, repo); err != nil {
		return nil, 0, err
	}
	holder := r.at(r.holder(blob.Digest))
	response, err := holder.remote.OpenBlob(ctx, upstream.BlobRequest{Digest: blob.Digest, Size: blob.Size, Streamed: true})
	if errors.Is(err, upstream.ErrNotFound) {
		return nil, 0, store.ErrNotFound
	}
	if err != nil {
		return nil, 0, failed(err)
	}
	return response.Body, response.Size, nil
}

func (r *Registry) holder(d digest.Digest) string {
	name, _ := r.holders.Load(d)
	holder, _ := name.(string)
	return holder
}
