package selection

import (
	"cmp"
	"context"
	"time"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Prove walks roots in the store and checks their blobs. It is the proof that verify, export
// and the pages share.
func (p *Planner) Prove(ctx context.Context, roots []*graph.Root, filter graph.Filter) (*graph.Graph, []graph.Gap, error) {
	return p.prove(ctx, roots, filter, func(context.Context, *graph.Graph) error { return nil })
}

// ProveAll is Prove with the Carvel bundles that were pulled through.
func (p *Planner) ProveAll(ctx context.Context, roots []*graph.Root, filter graph.Filter) (*graph.Graph, []graph.Gap, error) {
	return p.prove(ctx, roots, filter, p.addPulledCarvelBundles)
}

func (p *Planner) prove(ctx context.Context, roots []*graph.Root, filter graph.Filter, add func(context.Context, *graph.Graph) error) (*graph.Graph, []graph.Gap, error) {
	began := time.Now()
	g, err := graph.Walk(ctx, p.source, roots, filter)
	if err == nil {
		err = add(ctx, g)
	}
	if err == nil {
		err = p.checkSignatures(ctx, g)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, root := range roots {
		if root.To == nil || root.Incidental {
			continue
		}
		for _, n := range root.To.Charts() {
			root.Warnings = append(root.Warnings, p.DependencyWarnings(ctx, n)...)
		}
	}
	gaps, err := g.Missing(ctx, p.checkUnread)
	return g, gaps, cmp.Or(err, p.Store().UnavailableSince(began))
}

// checkUnread need not look again for a blob that the walk has just read from the store.
func (p *Planner) checkUnread(ctx context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	if blob.WasRead() {
		return blob.Size, nil
	}
	return p.CheckBlob(ctx, n, blob)
}

// checkSignatures also adds a root for each index whose signature covers an image that is wanted
// by its digest. That index must be intact too, and must cross an air gap with the image.
func (p *Planner) checkSignatures(ctx context.Context, g *graph.Graph) error {
	if err := p.Signatures().CheckGraph(ctx, g); err != nil {
		return err
	}
	names := p.Config().Names()
	for _, n := range g.Nodes() {
		for _, signer := range n.Signers {
			if g.Node(store.Ref{Repo: n.Repo, Digest: signer.Signed}) != nil {
				continue
			}
			index := ImageRoot(names, names.Image(n.Repo, "", signer.Signed), "the signature of "+n.String())
			index.Unselected = true
			index.Incidental = true
			if err := g.Add(ctx, index); err != nil {
				return err
			}
		}
	}
	return nil
}
