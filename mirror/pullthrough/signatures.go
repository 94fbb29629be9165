package pullthrough

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// admit returns nil if m meets the config's signatures rules under a name, and stores the signatures by which it does.
func (p *Cache) admit(ctx context.Context, name reference, from graph.Repository, m *store.Manifest) error {
	gate := p.upstreams.Signatures()
	if !gate.Applies(name.repo) {
		return nil
	}
	if naming.IsDigest(name.name) || naming.AttachmentTag(name.name) { // most are platforms and signatures, which have none
		if _, err := gate.Check(ctx, name.repo, m); !errors.Is(err, graph.ErrUnverified) {
			return err
		}
	}
	signers, err := gate.CheckFrom(ctx, name.repo, from, m)
	if err != nil || !slices.ContainsFunc(signers, func(s graph.Signer) bool { return s.Signature != "" }) {
		return err
	}
	referrers, _ := from.Referrers(ctx, m.Digest) // those that count have been read
	for _, found := range referrers {
		if !slices.ContainsFunc(signers, func(s graph.Signer) bool { return s.Signature == found.Digest }) {
			continue
		}
		if err := p.copy(ctx, name.repo, found, graph.Child); err != nil {
			return err
		}
	}
	return nil
}

// take is commit for a manifest that is yet to be admitted under a tag or its digest.
func (p *Cache) take(ctx context.Context, name string, from graph.Repository, publication store.Publication) error {
	if err := p.admit(ctx, reference{publication.Repo, name}, from, publication.Manifest); err != nil {
		return err
	}
	return p.commit(ctx, publication)
}

// admitStored asks for the signatures of a manifest that may have come before its rule, and returns what
// the name then stands for. The registry refuses what is still unsigned, or serves an earlier target.
func (p *Cache) admitStored(ctx context.Context, name reference, d digest.Digest) (digest.Digest, error) {
	m, g, ask := p.lacksSignature(ctx, name, d)
	if !ask {
		return d, nil
	}
	key := tagAt(name.repo, name.name, d)
	admitted, err := p.admissions.Get(ctx, key, flight.Forever, func(ctx context.Context) (digest.Digest, error) {
		if m.IsChart() && naming.AnyVersion(name.name) {
			return p.fetchTag(ctx, g, name.name) // its .prov file would be in another manifest
		}
		if g.remote == nil {
			return d, nil
		}
		return d, p.admit(ctx, name, p.registry(g), m)
	})
	if err == nil {
		return admitted, nil
	}
	if earlier, _ := p.upstreams.Signatures().Served(ctx, name.repo, name.name, m); earlier != nil || !mirror.Temporary(err) {
		return d, nil
	}
	return d, err
}

// lacksSignature reports whether a stored manifest is withheld, and has an upstream that may be asked.
func (p *Cache) lacksSignature(ctx context.Context, name reference, d digest.Digest) (*store.Manifest, permission, bool) {
	gate := p.upstreams.Signatures()
	if !gate.Applies(name.repo) {
		return nil, permission{}, false
	}
	m, err := p.store.Manifests.Get(ctx, name.repo, d)
	if err == nil {
		_, err = gate.CheckName(ctx, name.repo, name.name, m)
	}
	if !errors.Is(err, graph.ErrUnverified) {
		return nil, permission{}, false // the registry meets any other error itself
	}
	record, _ := p.store.Manifests.Record(ctx, name.repo, d)
	g, err := p.permit(ctx, name.repo)
	return m, g, err == nil && record.Origin.Mirrored()
}
