package maintain

import (
	"context"
	"slices"
	"sync"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// parallelRenders bounds the charts whose images are worked out at once.
const parallelRenders = 16

// readNeeds learns more than an eviction needs to know, since nothing can fetch again what a rule takes.
func (k *keepRun) readNeeds(ctx context.Context) error {
	k.unknown = map[*graph.Node]bool{}
	k.anyTagOf = map[*graph.Node][]string{}
	if err := k.discoverTheRest(ctx); err != nil {
		return err
	}
	if err := k.graph.Check(ctx, k.scanned); err != nil {
		return err
	}
	if check := k.policy.Needs.CheckSignatures; check != nil {
		if err := check(ctx, k.graph); err != nil {
			return err
		}
	}
	k.dependents = k.graph.Dependents()
	k.noteUnreadable(k.graph.Roots)
	return nil
}

// noteUnreadable notes what may be a Carvel bundle whose list cannot be read.
func (k *keepRun) noteUnreadable(roots []*graph.Root) {
	for _, root := range roots {
		if root.To != nil && root.Err != nil && root.Unselected && !root.To.Record.Origin.Mirrored() {
			k.unknown[root.To] = true
		}
	}
}

// scanned is a [graph.BlobCheck] that asks only the scan.
func (p *plan) scanned(_ context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	file, stored := p.Blobs[p.Stored(n.Repo, blob.Digest)]
	if !stored {
		return 0, store.ErrNotFound
	}
	return file.Size, nil
}

// discoverTheRest finds the needs of the plain files and the charts for which neither the config nor a record speaks.
func (k *keepRun) discoverTheRest(ctx context.Context) error {
	known := map[*graph.Node]bool{}
	for _, root := range k.graph.Roots {
		byDefault := root.Unselected && !root.Recorded // such a root lacks the charts that it installs
		known[root.To] = known[root.To] || root.Needs.Known() && !byDefault
	}
	for _, root := range k.policy.Needs.Selected {
		if root.To != nil && root.To.Archive != nil && root.Unknown != nil && !known[root.To] {
			k.unknown[root.To] = true
		}
	}
	dependents := k.graph.Dependents()
	return k.discover(ctx, slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool {
		if n.File != nil {
			return known[n] || len(n.Tags) == 0
		}
		forAnother := len(dependents[n]) > 0 && !k.wanted[n] && n.Record.Origin != store.Pushed
		isVariant := slices.ContainsFunc(dependents[n], func(e *graph.Edge) bool { return e.Kind == graph.Variant })
		return n.Archive == nil || known[n] || n.Record.Origin.Mirrored() || forAnother || isVariant || k.isLibrary(ctx, n)
	}))
}

// discover adds the needs of charts and plain files to the graph.
func (k *keepRun) discover(ctx context.Context, nodes []*graph.Node) error {
	if k.policy.Needs.Discover == nil {
		return nil
	}
	var mu sync.Mutex
	roots := parallel.Map(parallelRenders, nodes, func(n *graph.Node) *graph.Root {
		root, anyTagOf := k.policy.Needs.Discover(ctx, n)
		mu.Lock()
		defer mu.Unlock()
		if n.Archive != nil && !root.Needs.Known() {
			k.unknown[n] = true
		}
		for _, image := range anyTagOf {
			repo, ref, _ := image.Place() // one that cannot be read is stored nowhere
			k.anyTagOf[n] = append(k.anyTagOf[n], repo, ref.Path)
		}
		return root
	})
	return k.graph.Add(ctx, roots...)
}

func (p *plan) isLibrary(ctx context.Context, n *graph.Node) bool {
	chart, err := p.store.Manifests.Chart(ctx, n.Repo, n.Digest)
	return err == nil && chart.Metadata.Type == "library"
}
