package pullthrough

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Referrers stores the manifests that refer to subject.
func (p *Cache) Referrers(ctx context.Context, repo string, subject digest.Digest) error {
	g, err := p.permitByPattern(repo)
	if err != nil {
		return err
	}
	key := store.Ref{Repo: repo, Digest: subject}
	stored := p.hasManifest(ctx, repo, subject)
	copied, _, _ := p.referrers.Peek(key)
	if slices.ContainsFunc(copied, func(referrer digest.Digest) bool { return !p.hasManifest(ctx, repo, referrer) }) {
		p.referrers.Forget(key)
	}
	_, err = p.referrers.Get(ctx, key, timeoutFor(stored), func(ctx context.Context) ([]digest.Digest, error) {
		return p.copyReferrers(ctx, g, subject)
	})
	if stored && err != nil {
		return store.ErrNotFound // the stored image's referrers are the answer
	}
	return forClient(err)
}

// copyReferrers returns those that it serves, and the first failure.
func (p *Cache) copyReferrers(ctx context.Context, g permission, subject digest.Digest) (copied []digest.Digest, err error) {
	listed, err := p.registry(g).Listed(ctx, subject)
	var unstored []ocispec.Descriptor
	for _, found := range listed {
		failure := p.copy(ctx, g.repo, found, graph.Child)
		if errors.Is(failure, store.ErrReserve) {
			var more []ocispec.Descriptor
			more, failure = p.serveUnstoredReferrer(ctx, g, found)
			unstored = append(unstored, more...)
		}
		if failure == nil {
			copied = append(copied, found.Digest)
		}
		err = cmp.Or(err, failure)
	}
	p.store.Unstored.PutReferrers(store.Ref{Repo: g.repo, Digest: subject}, unstored)
	return copied, err
}

// serveUnstoredReferrer returns what is to be listed for a referrer, or for the index under a fallback tag.
func (p *Cache) serveUnstoredReferrer(ctx context.Context, g permission, found graph.Found) ([]ocispec.Descriptor, error) {
	m, err := found.Repository.Manifest(ctx, found.Digest)
	if err != nil {
		return nil, err
	}
	p.store.Unstored.PutManifest(g.repo, m)
	if m.Subject == nil {
		return m.Children, nil
	}
	return []ocispec.Descriptor{m.Descriptor()}, nil
}
