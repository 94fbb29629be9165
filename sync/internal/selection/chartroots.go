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
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// ChartRoot returns the root of one version of a chart, with no images yet.
func ChartRoot(name naming.Chart, version, by string) *graph.Root {
	return &graph.Root{
		Edge:    graph.Edge{Repo: name.Stored(), Version: version},
		By:      by,
		Subject: report.ChartSubject(name.Name, version),
	}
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
	err = cmp.Or(e.Err, err)
	if err != nil {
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
		return nil // the walk reports the error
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
