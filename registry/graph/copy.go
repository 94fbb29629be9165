package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

const (
	parallelBlobs   = 8
	parallelCommits = 8
)

// Target takes what [Copy] sends: the store, or a bundle. It must be safe for concurrent use.
type Target interface {
	// PutBlob takes one of n's blobs from n.Source, unless it has that already.
	PutBlob(ctx context.Context, n *Node, blob ocispec.Descriptor) error
	// Commit names n. Its blobs and all that it leads to have come before it.
	Commit(ctx context.Context, n *Node) error
}

// Copy sends what the roots lead to, but for variants, which each store makes for itself.
// All blobs go first, and then each manifest after those that it needs. What is not complete,
// or needs something that failed, is withheld. A failure is noted on its blob or its node, where
// [Root.Gaps] finds it, and stops nothing else. So the only error is that ctx has ended.
func Copy(ctx context.Context, g *Graph, to Target) error {
	copyBlobs(ctx, g.toCopy(), to)
	nodes := g.toCopy()
	withhold(nodes)
	for part := range Parts(nodes) {
		part.Part = true
	}
	for _, level := range levels(nodes) {
		errs := parallel.Map(parallelCommits, level, func(n *Node) error {
			if err := cmp.Or(context.Cause(ctx), n.Err, n.withheld()); err != nil || n.Fault() != nil && len(n.Children) > 0 {
				return err
			}
			return to.Commit(ctx, n)
		})
		for i, n := range level {
			n.Err = errs[i]
		}
	}
	return context.Cause(ctx)
}

// copied reports whether Copy follows the edge.
func (e *Edge) copied() bool {
	if e.Kind == Child {
		return Part{Node: e.To}.Copyable()
	}
	return e.Kind != Variant && e.need != unneeded && e.Fault() == nil
}

// toCopy returns the nodes that [Copy] would send, each after those that it leads to.
func (g *Graph) toCopy() []*Node {
	var nodes []*Node
	seen := map[*Node]bool{}
	for _, root := range g.Roots {
		if root.To != nil && root.copied() {
			reached := root.To.Reach(seen, (*Edge).copied)
			slices.Reverse(reached)
			nodes = append(nodes, reached...)
		}
	}
	return slices.DeleteFunc(nodes, (*Node).Own)
}

func copyBlobs(ctx context.Context, nodes []*Node, to Target) {
	type use struct {
		node *Node
		blob *Blob
	}
	var uses []use
	for _, n := range nodes {
		for _, blob := range n.Wanted() {
			uses = append(uses, use{n, blob})
		}
	}
	var sent parallel.Once[store.Ref, struct{}]
	parallel.Each(parallelBlobs, uses, func(u use) {
		_, u.blob.Err = sent.Do(store.Ref{Repo: u.node.Repo, Digest: u.blob.Digest}, func() (struct{}, error) {
			return struct{}{}, to.PutBlob(ctx, u.node, u.blob.Descriptor)
		})
	})
}

// levels groups nodes so that each needs only those of earlier groups. Signatures come before
// all else, so that no tag appears without them.
func levels(nodes []*Node) [][]*Node {
	var grouped [][]*Node
	levelOf := map[*Node]int{}
	for _, n := range nodes {
		level := 0
		if n.HasOwnTag() {
			level = 2 // above the index under a fallback tag
		}
		for e := range n.Out() {
			if below, ok := levelOf[e.To]; ok {
				level = max(level, below+1)
			}
		}
		levelOf[n] = level
		for len(grouped) <= level {
			grouped = append(grouped, nil)
		}
		grouped[level] = append(grouped[level], n)
	}
	return grouped
}

// withhold notes on each node what keeps it back so far. In a cycle that can be a node
// whose own turn comes later.
func withhold(nodes []*Node) {
	for spreading := true; spreading; {
		spreading = false
		for _, n := range nodes {
			if n.Err == nil {
				n.Err = n.withheld()
				spreading = spreading || n.Err != nil
			}
		}
	}
}

// withheld says why n must not be named although it is complete itself.
func (n *Node) withheld() error {
	for _, e := range n.Edges {
		if e.Kind.Part() && !e.signs() || e.need == unneeded {
			continue
		}
		if fault := e.Fault(); fault != nil && e.root.severity([]*Edge{e}, fault) == Failure {
			return problem.New("", "%w: %s: %w", ErrWithheld, e, fault)
		}
	}
	return nil
}

// ErrWithheld marks the failure of something that is not served because of what it needs.
var ErrWithheld = errors.New("withheld")
