package maintain

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// parallelRenders bounds the charts whose images are worked out at once.
const parallelRenders = 16

// readNeeds learns more than an eviction needs to know, since nothing can fetch again what a rule takes.
func (k *keeping) readNeeds(ctx context.Context) error {
	k.unknown = map[*graph.Node]bool{}
	k.mayNeed = map[*graph.Node][]*graph.Node{}
	if err := k.renderTheRest(ctx); err != nil {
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
	for _, root := range k.graph.Roots {
		if root.To != nil && root.Err != nil && root.Unselected && !root.To.Record.Origin.Mirrored() {
			k.unknown[root.To] = true // it may be a Carvel bundle
		}
	}
	for _, n := range k.nodes {
		k.mayNeed[n] = slices.Concat(k.doubtfulImages(n), k.signedIndexes(n))
	}
	return nil
}

// scanned is a [graph.BlobCheck] that asks only the scan.
func (p *plan) scanned(_ context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	file, stored := p.Blobs[p.Stored(n.Repo, blob.Digest)]
	if !stored {
		return 0, store.ErrNotFound
	}
	return file.Size, nil
}

// renderTheRest finds the images of the charts that no root speaks for: those with no version
// tag, and those that have come since the roots were worked out.
func (k *keeping) renderTheRest(ctx context.Context) error {
	known := map[*graph.Node]bool{}
	for _, root := range k.graph.Roots {
		known[root.To] = known[root.To] || root.Needs.Known()
	}
	for _, root := range k.policy.Needs.Selected {
		if root.To != nil && root.To.Archive != nil && root.Unknown != nil && !known[root.To] {
			k.unknown[root.To] = true
		}
	}
	dependents := k.graph.Dependents()
	charts := slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool {
		forAnother := len(dependents[n]) > 0 && !k.wanted[n] && n.Record.Origin != store.Pushed
		isVariant := slices.ContainsFunc(dependents[n], func(e *graph.Edge) bool { return e.Kind == graph.Variant })
		return n.Archive == nil || known[n] || n.Record.Origin.Mirrored() || forAnother || isVariant || k.isLibrary(ctx, n)
	})
	if k.policy.Needs.Render == nil {
		return nil
	}
	roots := parallel.Map(parallelRenders, charts, func(n *graph.Node) *graph.Root { return k.policy.Needs.Render(ctx, n.Ref) })
	for i, root := range roots {
		k.unknown[charts[i]] = k.unknown[charts[i]] || !root.Needs.Known()
	}
	return k.graph.Add(ctx, roots...)
}

func (p *plan) isLibrary(ctx context.Context, n *graph.Node) bool {
	chart, err := p.store.Manifests.Chart(ctx, n.Repo, n.Digest)
	return err == nil && chart.Metadata.Type == "library"
}

// doubtfulImages returns the images that a chart names and its values do not turn on, and those
// that it may mean by a host that is not among Atoll's addresses.
func (k *keeping) doubtfulImages(chart *graph.Node) (images []*graph.Node) {
	for _, e := range chart.Edges {
		if e.Kind != graph.Image {
			continue
		}
		if e.To != nil && k.served[e.To.Ref] {
			if e.Excused() {
				images = append(images, e.To)
			}
			continue
		}
		_, ref, err := e.Image.Place()
		if repo := k.Repos[ref.Path]; err == nil && repo != nil {
			local := store.Ref{Repo: ref.Path, Digest: cmp.Or(ref.Digest, repo.Tags[ref.Tag])}
			if k.served[local] {
				images = append(images, k.graph.Node(local))
			}
		}
	}
	return images
}

// signedIndexes returns those without whose signature n would be withheld, if n is more than a part of them.
func (k *keeping) signedIndexes(n *graph.Node) (indexes []*graph.Node) {
	if !k.protected[n] && !k.wanted[n] && !n.HasOwnTag() && !slices.ContainsFunc(k.dependents[n], isNeed) {
		return nil
	}
	for _, signer := range n.Signers {
		if index := (store.Ref{Repo: n.Repo, Digest: signer.Signed}); k.served[index] {
			indexes = append(indexes, k.graph.Node(index))
		}
	}
	return indexes
}
