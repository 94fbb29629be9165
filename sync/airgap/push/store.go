package push

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/destination"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// fromStore pushes all that the store serves. What fails is in the result, and stops nothing
// but the charts that need it. The only error is that ctx has ended.
func fromStore(ctx context.Context, a *mirror.Archives, opts Options) (*Result, error) {
	s := a.Store()
	held := s.Holder()
	defer held.Release()
	pins := pinsOf(a.Config().Names(), opts.synced)
	blame := func(ctx context.Context, blob store.Ref) error { return s.Blobs.Verify(ctx, blob.Repo, blob.Digest) }
	return run(ctx, a.Config(), opts, blame, func(*destination.Registry) (content, error) {
		c := content{
			source:          a.Stored(),
			stored:          true,
			filter:          graph.Filter{Hold: held.Hold},
			check:           graph.Served(s),
			checkSignatures: a.Signatures().CheckGraph,
		}
		c.pinned = func(ctx context.Context, n *graph.Node) bool { return pins[n.Ref] || cameByDigest(ctx, s, n) }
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

// pinsOf returns the images that a sync's charts, sources and entries name by digest. synced may be nil.
func pinsOf(names naming.Resolver, synced *report.Report) map[store.Ref]bool {
	pins := map[store.Ref]bool{}
	for _, image := range cmp.Or(synced, &report.Report{}).Images {
		if ref, err := naming.ParseImage(image.Image); err == nil && ref.Digest != "" {
			pins[store.Ref{Repo: names.Repository(ref), Digest: ref.Digest}] = true
		}
	}
	return pins
}

// cameByDigest reports whether n has never had a tag. A manifest that a tag has left is only that tag's history, and
// is not wanted by its digest.
func cameByDigest(ctx context.Context, s *store.Store, n *graph.Node) bool {
	if len(n.Tags) > 0 || n.Record.Origin == store.PulledThrough { // containerd asks for a tag's manifest by its digest
		return false
	}
	contents, err := s.Contents(ctx, n.Repo)
	if err != nil {
		return true
	}
	for tag := range contents.Tags {
		if targets, _ := s.Tags.EverTargets(ctx, n.Repo, tag); slices.Contains(targets, n.Digest) {
			return false
		}
	}
	return true
}
