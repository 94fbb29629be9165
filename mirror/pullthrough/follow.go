package pullthrough

import (
	"cmp"
	"context"
	"errors"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// follow moves a tag to next, once that is complete for each platform that the old image is complete for.
func (p *Cache) follow(ctx context.Context, g grant, old storedTag, next *store.Manifest) {
	p.inBackground(ctx, storedTag{part{g.repo, next.Digest}, old.tag}, func(ctx context.Context) {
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

func (p *Cache) moveTag(ctx context.Context, g grant, old storedTag, next *store.Manifest) error {
	_, platforms, err := p.storedImages(ctx, old.part)
	if err != nil {
		return err
	}
	if err := p.fill(ctx, g, next.Digest, platforms); err != nil {
		return err
	}
	if err := p.keepsListed(ctx, g, old.part, next.Digest); err != nil {
		return err
	}
	p.checks.Put(storedTag{part{g.repo, next.Digest}, old.tag}, next.Digest, nil)
	defer p.checks.Forget(old)
	tag := store.Tag{Name: old.tag, Rule: store.IfAt, From: old.digest} // a sync may have set it meanwhile
	return p.commit(ctx, store.Publication{Repo: g.repo, Manifest: next, Tags: []store.Tag{tag}})
}

// storedImages returns the images under a stored manifest, and the platforms of those that are complete.
func (p *Cache) storedImages(ctx context.Context, top part) (images []graph.Part, complete []ocispec.Platform, err error) {
	root := &graph.Root{Edge: graph.Edge{Repo: top.repo, Digest: top.digest}}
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
