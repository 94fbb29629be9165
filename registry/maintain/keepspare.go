package maintain

import (
	"context"
	"maps"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// spareNewCommits spares what is needed by all that was stored or tagged since the scan began.
// The lease of a push covers its own parts, and not the images or the charts that it names.
func (k *keepRun) spareNewCommits(ctx context.Context) error {
	for refs := k.turn.Committed(); len(refs) > 0; refs = k.turn.Committed() {
		committed, err := k.addToGraph(ctx, refs)
		if err != nil {
			return err
		}
		k.spare(committed...)
	}
	return nil
}

func (k *keepRun) addToGraph(ctx context.Context, refs []store.Ref) (nodes []*graph.Node, err error) {
	var roots []*graph.Root
	for _, ref := range refs {
		roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: ref.Repo, Digest: ref.Digest}, Recorded: true, Unselected: true})
	}
	if err := k.graph.Add(ctx, roots...); err != nil {
		return nil, err
	}
	k.noteUnreadable(roots)
	for _, root := range roots {
		if root.To == nil {
			return nil, root.Err
		}
		if root.To.MediaType == "" && !store.Lost(root.To.Err) {
			return nil, root.To.Err
		}
		nodes = append(nodes, root.To)
	}
	// A sync and an import take leases on what their charts and files need.
	pushedCharts := slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool {
		return n.Archive == nil || n.Record.Origin != store.Pushed || k.isLibrary(ctx, n)
	})
	return nodes, k.discover(ctx, pushedCharts)
}

// spare takes all that nodes may need out of the rest of the collection.
func (k *keepRun) spare(nodes ...*graph.Node) {
	needed := map[*graph.Node]bool{}
	for _, n := range nodes {
		k.markNeeded(needed, n)
	}
	maps.Copy(k.spared, needed)
	unknown := k.unknownAmong(needed)
	if len(unknown) == 0 {
		return
	}
	images := slices.DeleteFunc(k.nodesLeft(), func(n *graph.Node) bool { return !isImage(n) })
	for _, n := range images {
		k.markNeeded(k.spared, n)
	}
	if len(images) > 0 {
		k.warnOfUnknown(unknown)
	}
}

// nodesLeft returns what is still to be taken.
func (k *keepRun) nodesLeft() []*graph.Node {
	return slices.DeleteFunc(k.going(), func(n *graph.Node) bool { return !k.served[n.Ref] || k.spared[n] })
}
