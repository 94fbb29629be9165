package signature

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Served returns what repo serves for a tag or a digest that stands for m. For a tag whose target
// does not verify, that is the last of its earlier targets that does: a push comes before its signature.
func (g *Gate) Served(ctx context.Context, repo, reference string, m *store.Manifest) (*store.Manifest, error) {
	_, refusal := g.CheckName(ctx, repo, reference, m)
	if refusal == nil {
		return m, nil
	}
	if !errors.Is(refusal, graph.ErrUnverified) || naming.IsDigest(reference) {
		return nil, refusal
	}
	history, err := g.store.Tags.History(ctx, repo, reference, m.Digest)
	if err != nil {
		return nil, err
	}
	for _, d := range slices.Backward(history.Earlier) {
		earlier, err := g.store.Manifests.Get(ctx, repo, d)
		if err == nil {
			_, err = g.CheckName(ctx, repo, reference, earlier)
		}
		if err == nil || unanswered(err) {
			return earlier, err
		}
	}
	return nil, refusal
}

// Unsigns reports whether a manifest that verifies might no longer, if a signature's tag moved to m.
// The store must have the blobs of m, under any name.
func (g *Gate) Unsigns(ctx context.Context, repo, tag string, m *store.Manifest) bool {
	subject := naming.SubjectOf(tag)
	if subject == "" || !g.Applies(repo) {
		return false
	}
	if current, err := g.store.Tags.Resolve(ctx, repo, tag); err != nil || current == m.Digest {
		return unanswered(err)
	}
	signed, err := g.store.Manifests.Get(ctx, repo, subject)
	if err != nil {
		return unanswered(err)
	}
	_, before := g.verifyStored(ctx, repo, signed)
	_, after := g.verify(ctx, repo, afterMove{graph.StoredRepository{Store: g.store, Name: repo}, tag, m}, signed)
	return after != nil && (before == nil || unanswered(before))
}

// afterMove is a stored repository as it would be with one tag at another manifest.
type afterMove struct {
	graph.StoredRepository
	tag    string
	target *store.Manifest
}

func (r afterMove) Referrers(ctx context.Context, subject digest.Digest) ([]graph.Found, error) {
	found, err := r.StoredRepository.Referrers(ctx, subject)
	for i := range found {
		if len(found[i].Tags) > 0 && found[i].Tags[0].Name == r.tag {
			found[i].Digest = r.target.Digest
		}
	}
	return found, err
}

func (r afterMove) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	if d == r.target.Digest {
		return r.target, nil
	}
	return r.StoredRepository.Manifest(ctx, d)
}

func (r afterMove) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	return graph.StoredRepository{Store: r.Store, Name: store.AnyRepo}.Blob(ctx, blob)
}
