package sync

import (
	"context"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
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
		notes.Warn("config", problem.New(problem.Misuse, "it selects nothing and nothing was imported, so nothing was verified").
			Fix("check that this is the right config"))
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
