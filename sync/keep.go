package sync

import (
	"cmp"
	"context"
	"time"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/sync/internal/selection"
)

// needsOf tells the collector and a removal who wants what. It errs on the side of keeping:
// what the config selects counts even if it is not complete, both with its lock and without,
// and so does all of the last sync.
func needsOf(ctx context.Context, m *mirror.Mirror, last *Report) (needs maintain.Needs, err error) {
	began := time.Now()
	cfg := m.Config()
	sel, err := selection.Of(cfg, cfg.Lock)
	if err != nil {
		return needs, err
	}
	m.Store().Reread()
	planner := selection.NewPlanner(m.Saving())
	roots, err := planner.All(ctx, sel)
	if err != nil {
		return needs, err
	}
	needs = maintain.Needs{Source: m.Stored(), Filter: graph.Filter{Repository: cfg.Names().Repository}}
	for _, root := range roots {
		switch {
		case root.Incidental:
		case root.Unselected || root.By == selection.ByImport:
			needs.Others = append(needs.Others, root)
		default:
			root.Digest = cmp.Or(root.Digest, root.Pin) // wherever its tag is
			needs.Selected = append(needs.Selected, root)
		}
	}
	if sel.Lock != nil {
		sel.Lock = nil
		needs.Selected = append(needs.Selected, planner.Selected(ctx, sel)...)
	}
	if last != nil {
		needs.Selected = append(needs.Selected, syncedRoots(cfg.Names(), last)...)
	}
	return needs, m.Store().UnavailableSince(began) // what could not be read would not be kept
}

func syncedRoots(names naming.Resolver, last *Report) (roots []*graph.Root) {
	const by = "the last sync"
	for _, chart := range last.Charts {
		roots = append(roots, selection.ChartRoot(naming.LocalChart(chart.Stored), chart.Version, by))
	}
	for _, image := range last.Images {
		if ref, err := naming.ParseImage(image.Image); err == nil {
			ref.Digest = image.Digest
			roots = append(roots, selection.ImageRoot(names, ref, by))
		}
	}
	return roots
}
