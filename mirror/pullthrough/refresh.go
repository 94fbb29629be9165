package pullthrough

import (
	"cmp"
	"context"
	"errors"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// refreshed returns what a stored tag is to be served as, after checking it upstream if that is due.
func (p *Cache) refreshed(ctx context.Context, t storedTag) digest.Digest {
	if _, held := p.held(t.Repo, t.tag); held {
		return t.Digest
	}
	record, err := p.store.Manifests.Record(ctx, t.Repo, t.Digest)
	if err != nil || !record.Origin.Mirrored() {
		return t.Digest
	}
	check := p.checkTag
	switch {
	case record.Provisional():
		check = p.checkProvisional
	case !p.open(t.Repo), p.cfg.IsImmutable(t.Repo, t.tag), record.FromUpstream() && naming.FullVersion(t.tag): // a chart's version never changes
		return t.Digest
	}
	current, err := p.checks.Get(ctx, t, tagTimeout, func(ctx context.Context) (digest.Digest, error) {
		current, err := check(ctx, t)
		if errors.Is(err, upstream.ErrNotFound) || errors.Is(err, store.ErrNotFound) {
			return t.Digest, nil // what was once served stays served
		}
		if err != nil && ctx.Err() == nil {
			p.log.Warn("serving a stored tag unchecked", "repository", t.Repo, "tag", t.tag, "error", err)
		}
		return current, err
	})
	if err != nil || current != t.Digest && !p.hasManifest(ctx, t.Repo, current) {
		return t.Digest
	}
	return current
}

// checkTag asks where a tag points now. If it has moved, clients get the new image at
// once, but the store's tag follows only when that is as complete as the old one: an
// upstream that fails in between must not leave a broken tag in place of a good one.
func (p *Cache) checkTag(ctx context.Context, t storedTag) (digest.Digest, error) {
	g, err := p.permitByPattern(t.Repo)
	if err != nil {
		return "", err
	}
	from := p.registry(g)
	m, err := from.Current(ctx, t.tag)
	switch {
	case err != nil:
		return "", err
	case m.Digest == t.Digest:
		return t.Digest, nil
	case m.IsChart():
		return p.takeTaggedChart(ctx, g, from, t.tag, m)
	}
	if err := p.take(ctx, t.tag, from, store.Publication{Repo: t.Repo, Manifest: m}); err != nil {
		return "", err
	}
	if p.stores(ctx, t.Repo, m.Digest) {
		p.follow(ctx, g, t, m)
	}
	return m.Digest, nil
}

// checkProvisional asks whether the upstream has a dropped chart again, or its provenance.
func (p *Cache) checkProvisional(ctx context.Context, t storedTag) (digest.Digest, error) {
	g, err := p.permit(ctx, t.Repo)
	if err != nil {
		return "", err
	}
	return p.fetchTag(ctx, g, t.tag)
}

// follow moves a tag to next, once that is complete for each platform that the old image is complete for.
func (p *Cache) follow(ctx context.Context, g permission, old storedTag, next *store.Manifest) {
	p.inBackground(ctx, tagAt(g.repo, old.tag, next.Digest), func(ctx context.Context) {
		err := p.moveTag(ctx, g, old, next)
		if err == nil || ctx.Err() != nil {
			return
		}
		if !errors.Is(err, store.ErrReserve) { // or clients can still have the new one streamed
			p.checks.Put(old, "", errIncomplete)
		}
		p.log.Warn("a moved tag keeps its old image", "repository", g.repo, "tag", old.tag, "error", err)
	})
}

var errIncomplete = errors.New("the tag's new image is not complete")

func (p *Cache) moveTag(ctx context.Context, g permission, old storedTag, next *store.Manifest) error {
	_, platforms, err := p.storedImages(ctx, old.Ref)
	if err != nil {
		return err
	}
	if err := p.fill(ctx, g, next.Digest, platforms); err != nil {
		return err
	}
	if err := p.keepsListed(ctx, g, old.Ref, next.Digest); err != nil {
		return err
	}
	p.checks.Put(tagAt(g.repo, old.tag, next.Digest), next.Digest, nil)
	defer p.checks.Forget(old)
	tag := store.Tag{Name: old.tag, Rule: store.IfAt, From: old.Digest} // a sync may have set it meanwhile
	return p.commit(ctx, store.Publication{Repo: g.repo, Manifest: next, Tags: []store.Tag{tag}})
}

// storedImages returns the images under a stored manifest, and the platforms of those that are complete.
func (p *Cache) storedImages(ctx context.Context, top store.Ref) (images []graph.Part, complete []ocispec.Platform, err error) {
	root := &graph.Root{Edge: graph.Edge{Repo: top.Repo, Digest: top.Digest}}
	g, err := graph.Walk(ctx, graph.Stored(p.store), []*graph.Root{root}, graph.Only(graph.Child))
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(root.To.Err, g.Check(ctx, graph.Served(p.store))); err != nil {
		return nil, nil, err
	}
	images = root.To.Images()
	if platform := root.To.ReadPlatform(ctx); platform != nil {
		images = []graph.Part{{Node: root.To, Platform: platform}}
	}
	for _, image := range images {
		if image.Complete() {
			complete = append(complete, *image.Platform)
		}
	}
	return images, complete, nil
}
