package push

import (
	"context"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/destination"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Store pushes all that the store serves. What fails is in the result, and stops nothing
// but the charts that need it. The only error is that ctx has ended.
func Store(ctx context.Context, a *mirror.Archives, opts Options) (*Result, error) {
	s := a.Store()
	held := s.Holder()
	defer held.Release()
	blame := func(ctx context.Context, blob store.Ref) error { return s.Blobs.Verify(ctx, blob.Repo, blob.Digest) }
	return run(ctx, a.Config(), opts, blame, func(*destination.Registry) (content, error) {
		c := content{source: a.Stored(), filter: graph.Filter{Hold: held.Hold}, check: graph.Served(s), checkSignatures: a.Signatures().CheckGraph}
		c.pinned = func(ctx context.Context, n *graph.Node) bool { return pinnedInStore(ctx, a, n) }
		err := graph.EachTop(ctx, s, func(tops []*graph.Root) error {
			for _, top := range tops {
				top.Recorded = true
			}
			c.roots = append(c.roots, tops...)
			return nil
		})
		return c, err
	})
}

// pinnedInStore reports whether the config names n by its digest, or n came with no tag.
// One that a tag has left is no more than its history.
func pinnedInStore(ctx context.Context, a *mirror.Archives, n *graph.Node) bool {
	cfg := a.Config()
	if slices.ContainsFunc(cfg.Images, func(image config.Image) bool {
		return image.Ref.Digest == n.Digest && cfg.Names().Repository(image.Ref) == n.Repo
	}) {
		return true
	}
	if len(n.Tags) > 0 || n.Record.Origin == store.PulledThrough { // containerd asks for a tag's manifest by its digest
		return false
	}
	contents, err := a.Store().Contents(ctx, n.Repo)
	if err != nil {
		return true
	}
	for tag := range contents.Tags {
		if targets, _ := a.Store().Tags.EverTargets(ctx, n.Repo, tag); slices.Contains(targets, n.Digest) {
			return false
		}
	}
	return true
}
