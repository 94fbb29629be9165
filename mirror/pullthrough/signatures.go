package pullthrough

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// admit returns nil if m meets the config's signatures rules, and stores the signatures by which it does.
func (p *Cache) admit(ctx context.Context, repo string, from graph.Repository, m *store.Manifest) error {
	gate := p.upstreams.Signatures()
	if _, err := gate.Check(ctx, repo, m); !errors.Is(err, graph.ErrUnverified) {
		return err
	}
	signers, err := gate.CheckFrom(ctx, repo, from, m)
	if err != nil {
		return err
	}
	referrers, _ := from.Referrers(ctx, m.Digest) // those that count have been read
	for _, found := range referrers {
		if !slices.ContainsFunc(signers, func(s graph.Signer) bool { return s.Signature == found.Digest }) {
			continue
		}
		if err := p.copy(ctx, repo, found, graph.Child); err != nil {
			return err
		}
	}
	return nil
}

// admitStored is admit for a manifest that may have come before its rule, and so without its signatures.
func (p *Cache) admitStored(ctx context.Context, repo string, d digest.Digest) error {
	if _, err := p.upstreams.Signatures().CheckStored(ctx, repo, d); !errors.Is(err, graph.ErrUnverified) {
		return nil // the registry meets any other error itself
	}
	g, err := p.permit(ctx, repo)
	record, _ := p.store.Manifests.Record(ctx, repo, d)
	classic := record.FromUpstream() && record.Chart.URL != ""
	if err != nil || g.remote == nil || classic || !record.Origin.Mirrored() {
		return nil //nolint:nilerr // there is nobody to ask, and the registry refuses it
	}
	_, err = p.admissions.Get(ctx, part{repo, d}, flight.Forever, func(ctx context.Context) (struct{}, error) {
		m, err := p.store.Manifests.Get(ctx, repo, d)
		if err == nil {
			err = p.admit(ctx, repo, p.registry(g), m)
		}
		return struct{}{}, err
	})
	if errors.Is(err, graph.ErrUnverified) {
		return nil // the registry may have an earlier target for its tag
	}
	return err
}

// take is commit for a manifest that is yet to be admitted.
func (p *Cache) take(ctx context.Context, from graph.Repository, publication store.Publication) error {
	if err := p.admit(ctx, publication.Repo, from, publication.Manifest); err != nil {
		return err
	}
	return p.commit(ctx, publication)
}
