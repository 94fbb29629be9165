package sync

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// KnownGaps returns the unfinished imports, and the gaps that stored charts have on record and
// that are still open. Unlike [Verify] it renders nothing, and is quick enough for a status.
func KnownGaps(ctx context.Context, s *store.Store) (*Report, error) {
	charts, err := s.Catalog.Charts(ctx)
	if err != nil {
		return nil, err
	}
	var roots []*graph.Root
	for _, c := range charts {
		open := slices.DeleteFunc(slices.Clone(c.Record.Needs().Images), func(image store.NeededImage) bool { return image.Gap == nil })
		if len(open) > 0 {
			root := selection.ChartRoot(naming.LocalChart(c.Repo), c.Metadata.Version, "")
			root.Needs.Images = open
			roots = append(roots, root)
		}
	}
	if _, err := graph.Walk(ctx, graph.Stored(s), roots, graph.Only(graph.Image)); err != nil {
		return nil, err
	}
	notes := report.NewCollector(nil)
	for _, root := range roots {
		for _, gap := range root.Gaps() {
			if p := selection.Explain(gap); gap.Lacking() {
				notes.Warn(p.Subject, p.About(""))
			}
		}
	}
	selection.ReportUnfinished(ctx, notes, s)
	return notes.Report(), nil
}

// Lacking returns the dependencies that the store cannot serve. Their versions may be ranges.
func Lacking(ctx context.Context, s *store.Store, dependencies []store.Dependency) ([]store.Dependency, error) {
	lacking := []store.Dependency{}
	source := graph.Stored(s)
	for _, d := range dependencies {
		_, err := source.Resolve(ctx, &graph.Edge{Repo: d.Stored, Version: cmp.Or(d.Version, "*")})
		if store.Lost(err) {
			lacking = append(lacking, d)
		} else if err != nil {
			return nil, err
		}
	}
	return lacking, nil
}
