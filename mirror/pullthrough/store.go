package pullthrough

import (
	"cmp"
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// copy stores what a source has found in repo, as far as the kinds of edge lead. It returns
// [store.ErrReserve] if there is no room for that.
func (p *Cache) copy(ctx context.Context, repo string, found graph.Found, kinds ...graph.Kind) error {
	held := p.store.Holder()
	defer held.Release()
	filter := graph.Only(kinds...)
	filter.Hold = held.Hold
	g, root, err := walk(ctx, repo, found, filter)
	if err != nil {
		return err
	}
	size := root.To.TotalSize()
	if root.To.Archive != nil {
		size *= int64(1 + len(p.cfg.Targets())) // its variants
	}
	release, err := p.claim(size)
	if err != nil {
		return err
	}
	defer release()
	err = graph.Copy(ctx, g, p.upstreams.Target(store.PulledThrough))
	return cmp.Or(err, root.Failure())
}

func walk(ctx context.Context, repo string, found graph.Found, filter graph.Filter) (*graph.Graph, *graph.Root, error) {
	root := &graph.Root{Edge: graph.Edge{Repo: repo}, Found: &found}
	g, err := graph.Walk(ctx, nil, []*graph.Root{root}, filter)
	return g, root, err
}

// commit serves a manifest alone, and leaves the rest of its image to the client and to the
// background. With no room it is served from memory. A tag needs room for its manifest's own
// blobs too, though an index does not say which platforms will be pulled.
func (p *Cache) commit(ctx context.Context, publication store.Publication) error {
	m := publication.Manifest
	tags := publication.Tags
	size := int64(len(m.Raw))
	if len(tags) > 0 && tags[0].Rule != store.IfAt { // a tag is moved only after its layers have come
		size = p.roomFor(ctx, m)
	}
	release, err := p.claim(size)
	if errors.Is(err, store.ErrReserve) {
		p.store.Unstored.PutManifest(publication.Repo, m)
		return nil
	}
	defer release()
	publication.Origin = store.PulledThrough
	_, err = p.upstreams.Target(store.PulledThrough).Publish(ctx, publication)
	return err
}

func (p *Cache) stores(ctx context.Context, repo string, manifest digest.Digest) bool {
	_, err := p.store.Manifests.Get(ctx, repo, manifest)
	return err == nil
}

func (p *Cache) hasManifest(ctx context.Context, repo string, manifest digest.Digest) bool {
	_, err := p.store.ServedManifest(ctx, repo, manifest)
	return err == nil
}
