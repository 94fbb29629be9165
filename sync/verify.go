package sync

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// Verify reports what the store lacks: of all that the config selects, what was imported and
// the charts that were pushed or pulled through and the Carvel bundles that were pulled through, or of
// the chart or source that target names. It opens no connection.
func Verify(ctx context.Context, m *mirror.Mirror, target Target) (*Report, error) {
	notes := report.NewCollector(nil)
	m.Store().Reread()
	planner := selection.NewPlanner(m.Saving())
	sel, roots, err := rootsOf(ctx, planner, target)
	if err != nil {
		return nil, err
	}
	prove := planner.Prove
	if target.isAll() {
		prove = planner.ProveAll
	}
	g, gaps, err := prove(ctx, roots, m.ImageFilter())
	if err != nil {
		return nil, err
	}
	selection.ReportProof(notes, m.Config().Names(), g, gaps)
	sel.ReportNotes(notes)
	if target.isAll() {
		_, imported, err := planner.Unrecorded(ctx, sel, roots)
		if err != nil {
			return nil, err
		}
		selection.ReportUnrecorded(notes, imported)
		selection.ReportUnfinished(ctx, notes, m.Store())
		open, err := m.Store().Damage.Open(ctx)
		if err != nil {
			return nil, err
		}
		warnOfOtherDamage(notes, open, g)
	}
	if len(g.Roots) == 0 && len(sel.Found().Unresolved)+len(sel.Found().Excused) == 0 {
		notes.Warn("config", problem.New(problem.Misuse, "it selects nothing and nothing was imported, so nothing was verified").Fix("check that this is the right config"))
	}
	return notes.Report(), nil
}

func rootsOf(ctx context.Context, planner *selection.Planner, target Target) (*selection.Selection, []*graph.Root, error) {
	if target.isAll() {
		sel, err := planner.Configured(ctx)
		if err != nil {
			return nil, nil, err
		}
		roots, err := planner.All(ctx, sel)
		return sel, roots, err
	}
	sel, err := target.selection(ctx, planner)
	if err != nil {
		return nil, nil, err
	}
	sel.Lock = sel.Lock.VersionsOnly() // other values may need images that it does not pin
	return sel, planner.Selected(ctx, sel), nil
}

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

// Lacking returns those of dependencies that the store cannot serve. Their versions may be ranges.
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
