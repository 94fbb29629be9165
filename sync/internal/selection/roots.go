package selection

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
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
	return &Planner{Archives: a, Renderer: a.Render, source: a.Stored(), ownCharts: &parallel.Once[digest.Digest, *mirror.Artifact]{}}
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

// Newest returns the newest stored chart of an entry, with its dependencies.
func (p *Planner) Newest(ctx context.Context, sel *Selection, e *Entry) (*graph.Root, error) {
	root := p.chartRoots(ctx, sel, e)[0]
	probe, err := p.probe(ctx, root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", root.Subject, err)
	}
	return probe, nil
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
			roots = append(roots, rootsOf[e]...)
		}
		reached = append(reached, slices.Concat(parallel.Map(parallelRoots, versions, func(v version) []*graph.Node {
			return p.findNeeds(ctx, sel, v.root, v.entry)
		})...)...)
	}
	linkNested(rootsOf)
	roots = p.withRecordedNested(ctx, roots)
	for _, image := range sel.Images {
		roots = append(roots, p.imageRoots(ctx, sel, image)...)
	}
	return slices.Concat(roots, p.fileRoots(ctx, sel), p.restOfLock(sel.Lock, roots, reached))
}

// ChartRoot returns the root of one version of a chart, with no images yet.
func ChartRoot(name naming.Chart, version, by string) *graph.Root {
	return &graph.Root{Edge: graph.Edge{Repo: name.Stored(), Version: version}, By: by, Subject: report.ChartSubject(name.Name, version)}
}

// ImageRoot returns the root of an image.
func ImageRoot(names naming.Resolver, ref naming.Image, by string) *graph.Root {
	edge := graph.Edge{Repo: names.Repository(ref), Tag: ref.Tag, Digest: ref.Digest, Image: &store.NeededImage{Image: ref.String()}}
	return &graph.Root{Edge: edge, By: by, Subject: "image " + ref.String()}
}

func (p *Planner) chartRoots(ctx context.Context, sel *Selection, e *Entry) (roots []*graph.Root) {
	if e.Own != nil {
		return []*graph.Root{p.ownRoot(e)}
	}
	versions, withheld, err := p.entryVersions(ctx, sel, e)
	if err != nil {
		root := ChartRoot(e.Ref, "", e.By)
		root.Err = err
		return []*graph.Root{root}
	}
	for _, version := range versions {
		root := ChartRoot(e.Ref, version, e.By)
		root.Err = withheld[version]
		roots = append(roots, root)
	}
	return roots
}

// entryVersions returns the versions that an entry selects, and why any of them is withheld.
func (p *Planner) entryVersions(ctx context.Context, sel *Selection, e *Entry) (versions []string, withheld map[string]error, err error) {
	contents, err := p.Store().Contents(ctx, e.Ref.Stored())
	if err = cmp.Or(e.Err, err); err != nil {
		return nil, nil, err
	}
	stored := contents.Versions()
	for tag := range contents.Unreadable { // or an older version would pass in its place
		stored = append(stored, naming.Version(tag))
	}
	withheld = sel.Withheld.notIn(e.Ref.Stored(), stored)
	if sel.Lock.Covers(e.Ref) {
		versions, err = sel.Lock.EntryVersions(e)
	} else if e.Digest == "" {
		versions, err = mirror.SelectStored(slices.AppendSeq(stored, maps.Keys(withheld)), e.Versions)
	}
	if err != nil || e.Digest == "" {
		return versions, withheld, err
	}
	version, err := mirror.StoredPin(contents, e.Chart)
	return []string{version}, nil, err
}

func (p *Planner) ownRoot(e *Entry) *graph.Root {
	root := &graph.Root{By: e.By, Subject: e.By}
	own, err := p.ownCharts.Do(digest.FromBytes(e.Own), func() (*mirror.Artifact, error) { return p.Wrap(e.Own, nil) })
	if err != nil {
		root.Err = err
		return root
	}
	root.Subject = report.ChartSubject(own.Metadata.Name, own.Metadata.Version)
	root.Found = &graph.Found{Repository: p.Own(own), Digest: own.Digest(), Version: own.Metadata.Version}
	return root
}

// probe walks a copy of a chart's root as far as its dependencies.
func (p *Planner) probe(ctx context.Context, root *graph.Root) (*graph.Root, error) {
	probe := &graph.Root{Edge: root.Edge, Found: root.Found, Subject: root.Subject}
	if _, err := graph.Walk(ctx, p.source, []*graph.Root{probe}, graph.Only(graph.Dependency)); err != nil {
		return nil, err
	}
	if err := probe.Fault(); err != nil {
		return nil, err
	}
	if probe.To.Archive == nil {
		return nil, store.ErrNotChart
	}
	return probe, nil
}

// findNeeds gives a root the images that e renders. It returns the chart and its dependencies.
func (p *Planner) findNeeds(ctx context.Context, sel *Selection, root *graph.Root, e *Entry) []*graph.Node {
	lock := sel.Lock
	probe, err := p.probe(ctx, root)
	if err != nil {
		return nil // the walk meets it too
	}
	n := probe.To
	recorded := n.Record.Needs()
	trusted := n.Record.Origin == store.Imported || n.Record.Origin == store.Synced && e.Position.File == ""
	if e.ByRecord && trusted && recorded.Known() && !recorded.NoImages {
		p.useRecord(ctx, root, recorded)
		return n.Charts()
	}
	root.Needs, err = e.Needs(ctx, p.Archives, p.Renderer, n)
	if !store.Lost(err) { // which the check of its blobs says better
		root.Unknown = err
	}
	root.Pinned = lock.pinsImages()
	for i := range root.Needs.Images {
		image := &root.Needs.Images[i]
		image.Gap = recorded.Image(image.Image).Gap
		if n.Own() {
			image.Gap = sel.Synced.Gaps[image.Image]
		}
		if root.Pinned && image.Excuse == "" {
			lock.pin(image)
		}
	}
	root.Unknown = cmp.Or(root.Unknown, p.CheckInstallable(ctx, n), lock.checkCharts(n.Charts()))
	return n.Charts()
}

// restOfLock returns a root for each thing that the lock pins beyond what the config led to.
func (p *Planner) restOfLock(lock *Lock, roots []*graph.Root, charts []*graph.Node) (rest []*graph.Root) {
	if !lock.pinsImages() {
		return nil
	}
	led := map[string]bool{}
	for _, root := range roots {
		led[root.Repo+":"+root.Version] = true
		if root.Image != nil {
			led[root.Image.Image] = true
		}
		for _, image := range root.Needs.Images {
			led[image.Image] = led[image.Image] || image.Excuse == ""
		}
	}
	for _, n := range charts {
		led[n.Repo+":"+n.Version] = true
	}
	for _, ref := range lock.Images() {
		if !led[ref.String()] {
			root := ImageRoot(p.Config().Names(), ref, lock.File)
			root.Pin = lock.images[ref]
			rest = append(rest, root)
		}
	}
	for _, pin := range lock.Charts() {
		if !led[pin.Stored()+":"+pin.Version] {
			root := ChartRoot(pin.Chart, pin.Version, lock.File)
			root.Needs.Rendered = true // the lock's images are roots of their own
			rest = append(rest, root)
		}
	}
	return rest
}
