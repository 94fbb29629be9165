package selection

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/source"
)

// parallelRoots bounds the charts whose needs are worked out at once.
const parallelRoots = 16

// ByImport says who wants an imported name.
const ByImport = "an import"

// Planner works out roots from the store alone.
type Planner struct {
	*mirror.Archives
	Renderer Renderer
	source   graph.Source
	// ownCharts holds the local charts, which many releases may share.
	ownCharts *parallel.Once[digest.Digest, *mirror.Artifact]
}

// NewPlanner returns the planner of one pass.
func NewPlanner(a *mirror.Archives) *Planner {
	return &Planner{
		Archives:  a,
		Renderer:  a.Render,
		source:    a.Stored(),
		ownCharts: &parallel.Once[digest.Digest, *mirror.Artifact]{},
	}
}

// Configured returns what the config selects, with its lock and what its last sync withheld.
func (p *Planner) Configured(ctx context.Context) (*Selection, error) {
	sel, err := Of(p.Config(), p.Config().Lock)
	if err == nil {
		sel.Withheld, err = loadWithheld(ctx, p.Store())
	}
	if err == nil {
		sel.Synced, err = LoadSynced(ctx, p.Store())
	}
	return sel, err
}

// Named returns the entries that the config's sources name themselves, and the places that may
// name more. It renders nothing.
func (p *Planner) Named(ctx context.Context, synced Synced) (entries []*Entry, unresolved []source.Note) {
	sel := &Selection{Inputs: source.Inputs(p.Config()), Synced: synced}
	for range sel.Follow(ctx, p.Config(), p.Lookup(sel)) {
		continue
	}
	return slices.DeleteFunc(sel.Charts, func(e *Entry) bool { return e.Own != nil }), sel.Found().Unresolved
}

// Selected follows sel. It returns a root for each stored chart and image that sel asks for,
// and one that fails for each entry that the store has nothing of.
func (p *Planner) Selected(ctx context.Context, sel *Selection) (roots []*graph.Root) {
	type version struct {
		entry *Entry
		root  *graph.Root
	}
	var reached []*graph.Node
	rootsOf := map[*Entry][]*graph.Root{}
	for round := range sel.Follow(ctx, p.Config(), p.Lookup(sel)) {
		var versions []version
		for _, e := range round.Charts {
			rootsOf[e] = p.chartRoots(ctx, sel, e)
			for _, root := range rootsOf[e] {
				root.InSource = e.Found != nil
				versions = append(versions, version{e, root})
			}
			if !e.Unlisted() {
				roots = append(roots, rootsOf[e]...)
			}
		}
		charts := parallel.Map(parallelRoots, versions, func(v version) []*graph.Node {
			return p.findNeeds(ctx, sel, v.root, v.entry)
		})
		reached = append(reached, slices.Concat(charts...)...)
	}
	linkNested(rootsOf)
	roots = p.withRecordedNested(ctx, roots)
	for _, image := range sel.Images {
		roots = append(roots, p.imageRoots(ctx, sel, image)...)
	}
	return slices.Concat(roots, p.fileRoots(ctx, sel), p.restOfLock(sel.Lock, roots, reached))
}

// restOfLock returns a root for each thing that the lock pins beyond what the config led to.
func (p *Planner) restOfLock(lock *Lock, roots []*graph.Root, charts []*graph.Node) (rest []*graph.Root) {
	if !lock.pinsImages() {
		return nil
	}
	reached := map[string]bool{}
	for _, root := range roots {
		reached[root.Repo+":"+root.Version] = true
		if root.Image != nil {
			reached[root.Image.Image] = true
		}
		for _, image := range root.Needs.Images {
			reached[image.Image] = reached[image.Image] || image.Excuse == ""
		}
	}
	for _, n := range charts {
		reached[n.Repo+":"+n.Version] = true
	}
	for _, ref := range lock.Images() {
		if !reached[ref.String()] {
			root := ImageRoot(p.Config().Names(), ref, lock.File)
			root.Pin = lock.images[ref]
			rest = append(rest, root)
		}
	}
	for _, pin := range lock.Charts() {
		if !reached[pin.Stored()+":"+pin.Version] {
			root := ChartRoot(pin.Chart, pin.Version, lock.File)
			root.Needs.Rendered = true // the lock's images are roots of their own
			rest = append(rest, root)
		}
	}
	return rest
}
