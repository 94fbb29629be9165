package selection

import (
	"context"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Imported returns a root for every name that an import gave. A chart that was wanted for its own sake needs what
// its exporter recorded. With no such record it needs what its own values render, unless it is among selected.
func (p *Planner) Imported(ctx context.Context, selected []*graph.Root) ([]*graph.Root, error) {
	notes, err := p.Store().Imports.List(ctx)
	if err != nil {
		return nil, err
	}
	covered := versionsOf(selected)
	return parallel.Map(parallelRoots, notes, func(note store.Import) *graph.Root {
		root := ImageRoot(p.Config().Names(), p.Config().Names().Image(note.Repo, note.Tag, note.Digest), ByImport)
		if note.Version != "" && note.Tag != "" {
			root = ChartRoot(naming.LocalChart(note.Repo), note.Version, ByImport)
		}
		if name, err := naming.ParseFile(note.File); err == nil && note.Tag == name.Tag() {
			root = FileRoot(name, ByImport)
			p.findImportedNeeds(ctx, root, name, selected)
		}
		root.Incidental = !note.Root
		if note.Root && root.Version != "" {
			record, _ := p.Store().Manifests.Record(ctx, note.Repo, note.Digest) // the walk reports an error
			if record.Needs().Known() {
				p.useRecord(ctx, root, record.Needs())
			} else if !covered[note.Repo+":"+note.Version] {
				p.findDefaultNeeds(ctx, root)
			}
		}
		if note.Kept != nil {
			root.Warnings = append(root.Warnings, note.Kept)
		}
		return root
	}), nil
}

// useRecord gives an imported chart the images that its exporter recorded. A record in format 1
// lists only those that were stored, so it hides a referenced image whose fetch failed. If the
// chart's own values name such an image, it is needed where they agree with the record on the
// pods' images, and is otherwise worth a warning.
func (p *Planner) useRecord(ctx context.Context, root *graph.Root, recorded store.Needs) {
	root.Recorded = true
	if recorded.Rendered || recorded.NoImages {
		root.Needs.Images = wantedHere(p.Config(), recorded)
		return
	}
	probe, err := p.probe(ctx, root)
	if err != nil {
		return // the walk reports the error
	}
	own, _ := Defaults(p.Config()).Needs(ctx, p.Archives, p.Renderer, probe.To) // a chart may need values to render
	unlisted := slices.DeleteFunc(own.Images, func(image store.NeededImage) bool {
		return image.Excuse != "" || image.Test || image.OtherPlatform || recorded.Image(image.Image).Image != ""
	})
	if !slices.ContainsFunc(unlisted, store.NeededImage.Essential) {
		root.Needs.Images = unlisted
		return
	}
	for _, image := range slices.DeleteFunc(unlisted, store.NeededImage.Essential) {
		root.Warnings = append(root.Warnings, problem.New("", "its own values name the image %s, and its bundle does not say if yours do", image.Image).
			Fix("export and import it again"))
	}
}

func versionsOf(roots []*graph.Root) map[string]bool {
	versions := map[string]bool{}
	for _, root := range roots {
		versions[root.Repo+":"+root.Version] = true
	}
	return versions
}

// findDefaultNeeds gives a root the images that its chart's own values render.
func (p *Planner) findDefaultNeeds(ctx context.Context, root *graph.Root) {
	contents, err := p.Store().Contents(ctx, root.Repo)
	if err != nil {
		root.Unknown = err
		return
	}
	if c := contents.Chart(root.Version); c != nil && c.Metadata.Type != "library" {
		p.findNeeds(ctx, &Selection{}, root, Defaults(p.Config()))
	}
}

// Unselected returns a root for each chart that was pushed or pulled through, and that is not among others. A chart
// that a client pulled as another's dependency is rendered with that one.
func (p *Planner) Unselected(ctx context.Context, others []*graph.Root) ([]*graph.Root, error) {
	charts, err := p.Store().Catalog.Charts(ctx)
	if err != nil {
		return nil, err
	}
	covered := versionsOf(others)
	var probes []*graph.Root
	for _, c := range charts {
		if c.Record.Origin != store.Synced {
			probes = append(probes, ChartRoot(naming.LocalChart(c.Repo), c.Metadata.Version, ""))
		}
	}
	g, err := graph.Walk(ctx, p.source, probes, graph.Only(graph.Dependency))
	if err != nil {
		return nil, err
	}
	parents := g.Dependents()
	var roots []*graph.Root
	for _, probe := range probes {
		n := probe.To
		if n == nil || covered[probe.Repo+":"+probe.Version] || n.Record.Origin != store.Pushed && len(parents[n]) > 0 {
			continue
		}
		root := ChartRoot(naming.LocalChart(probe.Repo), probe.Version, byOrigin[n.Record.Origin])
		root.Unselected = true
		root.Recorded = n.Record.Needs().Known()
		roots = append(roots, root)
	}
	parallel.Each(parallelRoots, roots, func(root *graph.Root) {
		if !root.Recorded {
			p.findDefaultNeeds(ctx, root)
		}
	})
	return roots, nil
}

var byOrigin = map[store.Origin]string{store.Pushed: "a push", store.PulledThrough: "a client", store.Imported: ByImport}

// All returns the roots of sel, then those of the imports, then the unselected charts.
func (p *Planner) All(ctx context.Context, sel *Selection) ([]*graph.Root, error) {
	roots := p.Selected(ctx, sel)
	imported, err := p.Imported(ctx, roots)
	if err != nil {
		return nil, err
	}
	roots = append(roots, imported...)
	unselected, err := p.Unselected(ctx, roots)
	return append(roots, unselected...), err
}
