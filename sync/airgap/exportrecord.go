package airgap

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/internal/selection"
)

// describe returns a node's entry in the record.
func (p *exportPlan) describe(ctx context.Context, n *graph.Node, roots []*graph.Root, dependents []*graph.Edge) (bundle.Manifest, error) {
	m := bundle.Manifest{Repo: n.Repo, Digest: n.Digest, Findings: n.Findings()}
	m.Partial = !n.AllLayers() || slices.ContainsFunc(n.Children, func(child *graph.Edge) bool { return !p.nodes[child.To] })
	// Of the whole store, what nothing else needs is there for its own sake.
	m.Root = slices.ContainsFunc(roots, func(root *graph.Root) bool {
		alone := len(dependents) == 0 || n.Record.Origin == store.Pushed
		return !root.Incidental || root.By == "" && alone && !n.Attachment()
	})
	if n.Archive != nil {
		m.Chart = chartRecord(n, roots)
	}
	if n.File != nil {
		m.Needs = fileNeeds(n.File.Name, roots, p.graph.Roots)
		m.Query = n.Record.File.QueryHash()
	}
	for _, tag := range n.Tags {
		history, err := p.archives.Store().Tags.History(ctx, n.Repo, tag.Name, n.Digest)
		if err != nil {
			return m, err
		}
		m.Tags = append(m.Tags, bundle.Tag{Name: tag.Name, History: history})
	}
	return m, nil
}

// chartRecord returns the record that the other side gets of a chart, with the images that this side has proved. For
// an unselected chart whose default values render images that are not here, it lists none, since the other side may
// have better values.
func chartRecord(n *graph.Node, roots []*graph.Root) *store.ChartRecord {
	// What the config renders now outranks what the chart's record says.
	configured := slices.ContainsFunc(roots, func(root *graph.Root) bool {
		return !root.Recorded && !root.Unselected && root.Needs.Known()
	})
	var renders []store.Needs
	for _, root := range roots {
		if root.Unselected && (configured || !root.Recorded && slices.ContainsFunc(root.Gaps(), graph.Gap.Lacking)) {
			continue
		}
		needs := root.Needs
		needs.Images = nil
		for _, e := range root.Images {
			needs.Images = append(needs.Images, e.Outcome())
		}
		renders = append(renders, needs)
	}
	record := cmp.Or(n.ChartRecord(), &store.ChartRecord{})
	record.Needs = selection.Union(renders...)
	if record.Known() {
		record.Needs = record.Replacing(n.Record.Needs())
	} else if record.Repository == "" && record.Dependencies == nil {
		return nil
	}
	return record
}

// fileNeeds returns what the other side is to know of a file with these roots, or nil to have it search the file itself.
func fileNeeds(name naming.File, roots, all []*graph.Root) *store.Needs {
	configured := func(root *graph.Root) bool {
		return root.By != selection.ByImport && root.By != byMiss && !root.Incidental
	}
	if slices.ContainsFunc(roots, configured) {
		needs := selection.NamedIn(name, all)
		needs.Rendered = true
		return &needs
	}
	for _, root := range roots {
		if root.Needs.Known() && root.Unknown == nil {
			return &root.Needs
		}
	}
	return nil
}
