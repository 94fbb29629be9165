package selection

import (
	"context"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// CarvelRemedy is for a Carvel bundle that nothing selects, and that lacks an image.
const CarvelRemedy = "add the Carvel bundle to images, or pull it again once onDemand covers its images"

// addPulledCarvelBundles adds to proof an unselected root for each Carvel bundle that was pulled through,
// and that no other lists.
func (p *Planner) addPulledCarvelBundles(ctx context.Context, proof *graph.Graph) error {
	var bundles []*graph.Root
	listed := map[store.Ref]bool{}
	pulledThrough := func(ref store.Ref) bool {
		if n := proof.Node(ref); n != nil { // so that no record is read twice
			return n.Record.Origin == store.PulledThrough
		}
		return p.pulledThrough(ctx, ref)
	}
	err := graph.EachTopBeside(ctx, p.Store(), pulledThrough, func(tops []*graph.Root) error {
		pulled := slices.DeleteFunc(tops, func(top *graph.Root) bool { return !p.wasPulledThrough(ctx, top) })
		g, err := graph.Walk(ctx, graph.Stored(p.Store()), pulled, p.CarvelFilter())
		if err != nil {
			return err
		}
		for n, edges := range g.Dependents() {
			if slices.ContainsFunc(edges, func(e *graph.Edge) bool { return e.Kind == graph.CarvelImage }) {
				listed[n.Ref] = true
			}
		}
		bundles = append(bundles, slices.DeleteFunc(pulled, func(top *graph.Root) bool { return !top.To.ListsImages() })...)
		return nil
	})
	if err != nil {
		return err
	}
	var roots []*graph.Root
	names := p.Config().Names()
	for _, top := range bundles {
		if top.Tag != "" || !listed[top.To.Ref] {
			root := ImageRoot(names, names.Image(top.Repo, top.Tag, top.Digest), byOrigin[store.PulledThrough])
			root.Unselected = true
			roots = append(roots, root)
		}
	}
	return proof.Add(ctx, roots...)
}

// wasPulledThrough is false for what cannot be read, of which atoll check tells.
func (p *Planner) wasPulledThrough(ctx context.Context, top *graph.Root) bool {
	found, err := graph.Stored(p.Store()).Resolve(ctx, &top.Edge)
	return err == nil && p.pulledThrough(ctx, store.Ref{Repo: top.Repo, Digest: found.Digest})
}

func (p *Planner) pulledThrough(ctx context.Context, ref store.Ref) bool {
	record, err := p.Store().Manifests.Record(ctx, ref.Repo, ref.Digest)
	return err == nil && record.Origin == store.PulledThrough
}
