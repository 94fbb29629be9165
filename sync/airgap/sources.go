package airgap

import (
	"context"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/internal/selection"
)

// sources returns what a bundle is to say of the sources, or nil.
func (e *export) sources(ctx context.Context, planner *selection.Planner, sel *selection.Selection, roots []*graph.Root) (*bundle.Sources, error) {
	own, imported, err := planner.Unrecorded(ctx, sel, roots)
	if err != nil {
		return nil, err
	}
	selection.ReportUnrecorded(e.Collector, imported)
	sources := &bundle.Sources{Gaps: sel.Synced.Gaps, Remotes: sel.Synced.Remotes}
	for _, u := range slices.Concat(own, imported) {
		sources.Unrecorded = append(sources.Unrecorded, bundle.Unrecorded(u))
	}
	if len(sources.Gaps)+len(sources.Remotes)+len(sources.Unrecorded) == 0 {
		return nil, nil
	}
	return sources, nil
}

// keepSources stores what a bundle says of its exporter's sources. If it says nothing, their earlier warnings end.
func (j *importJob) keepSources(ctx context.Context, record *bundle.Record) error {
	var unrecorded []selection.Unrecorded
	if sources := record.Sources; sources != nil {
		if err := selection.AddImported(ctx, j.store, sources.Gaps, sources.Remotes); err != nil {
			return err
		}
		for _, u := range sources.Unrecorded {
			unrecorded = append(unrecorded, selection.Unrecorded(u))
		}
	}
	repos := map[string]bool{}
	for _, m := range record.Manifests {
		repos[m.Repo] = true
	}
	return selection.ImportUnrecorded(ctx, j.store, unrecorded, repos)
}
