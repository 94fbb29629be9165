package graph

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// ErrDeferred is how [Filter.OtherPlatform] leaves a manifest for later. Its image is complete without it.
var ErrDeferred = errors.New("it is left for later")

// Deferred reports whether a part of n was left for later.
func (n *Node) Deferred() bool {
	return slices.ContainsFunc(n.Parts(), func(p Part) bool { return errors.Is(p.Err, ErrDeferred) })
}

// deferred reports whether a part is left for later by this walk, or was by the sync that stored its index.
func (p Part) deferred() bool {
	return errors.Is(p.Err, ErrDeferred) || errors.Is(p.Err, store.ErrNotFound) && p.leftOut(true)
}

// loadChildren reads those that are wanted, and then those of other platforms.
func (g *Graph) loadChildren(ctx context.Context, n *Node, depth int, image *imageLoad) {
	load := func(child *Edge) {
		child.To = g.node(ctx, n.Repo, Found{Repository: n.Source, Digest: child.Digest}, depth+1, image)
	}
	var wanted, others []*Edge
	skipped := g.skippedChildren(n, image)
	for _, child := range n.Children {
		if skipped[child.Digest] || skipped[child.attests] {
			others = append(others, child)
		} else {
			wanted = append(wanted, child)
		}
	}
	parallel.Each(parallelChildren, wanted, load)
	parallel.Each(parallelChildren, others, func(child *Edge) {
		if err := g.filter.OtherPlatform(ctx, child.Digest); err != nil {
			child.To = &Node{Ref: store.Ref{Repo: n.Repo, Digest: child.Digest}, Source: n.Source, Err: err}
			return
		}
		load(child)
	})
}

// skippedChildren returns the images that an index lists for other platforms, if the filter treats those apart.
func (g *Graph) skippedChildren(n *Node, image *imageLoad) map[digest.Digest]bool {
	if g.filter.OtherPlatform == nil || !image.ofRoot || len(g.filter.Platforms) == 0 && !g.filter.ForClient {
		return nil
	}
	var images []Part
	for _, child := range n.Children {
		listed := Part{Node: &Node{Ref: store.Ref{Digest: child.Digest}, Index: child.index}, Platform: child.platform}
		if listed.ForPlatform() {
			images = append(images, listed)
		}
	}
	return skippedOf(images, RunOn(g.filter.Platforms, images))
}

// skippedOf returns the images that are not chosen. One may be listed for several platforms.
func skippedOf(images, chosen []Part) map[digest.Digest]bool {
	skipped := map[digest.Digest]bool{}
	for _, image := range images {
		skipped[image.Digest] = true
	}
	for _, image := range chosen {
		delete(skipped, image.Digest)
	}
	return skipped
}
