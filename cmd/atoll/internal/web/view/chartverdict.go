package view

import (
	"context"
	"slices"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

// judge fills in a chart's verdict and its parts. A configured chart is judged with the config's values, and any other with its own.
func (v *Views) judge(ctx context.Context, c *Chart, stored *store.Chart) error {
	c.Problems = []Problem{}
	c.Dependencies = []sync.NeededChart{}
	c.Images = []sync.NeededImage{}
	if stored.Record.VendoredFallback() {
		c.Verdict = VendoredFallback
		return nil
	}
	found, err := v.inspect(ctx, stored)
	if err != nil {
		return err
	}
	failures := found.Failures
	for _, p := range c.failures {
		if !slices.ContainsFunc(failures, func(known report.Problem) bool { return known.Text() == p.Text() }) {
			failures = append(failures, p)
		}
	}
	c.Problems = v.reported(failures, found.Warnings)
	for i := range c.Problems {
		c.Problems[i].NeededBy = nil // it is this chart
	}
	c.Dependencies = found.Dependencies
	c.Images = found.Images
	switch {
	case found.Hidden:
		c.Verdict = Hidden
	case len(failures) > 0:
		c.Verdict = Incomplete
	case found.Pending, c.Tracing && len(v.cfg.Sources) > 0:
		c.Verdict = Checking
	default:
		c.Verdict = Ready
	}
	return nil
}

// inspect looks twice, since only the first look tells which parts to drop from the store's caches.
func (v *Views) inspect(ctx context.Context, chart *store.Chart) (*sync.Inspection, error) {
	var visible func(string) bool
	if restricted(ctx) {
		visible = auth.RightsOf(ctx).MayPull
	}
	found, err := v.inspector.Inspect(ctx, chart, visible)
	if err != nil || found.Pending || found.Hidden {
		return found, err
	}
	roots := []*graph.Root{{Edge: graph.Edge{Repo: chart.Repo, Digest: chart.Manifest}}}
	for _, image := range found.Images {
		if image.Stored != "" {
			roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: image.Stored, Digest: image.Digest}})
		}
	}
	if err := v.uncache(ctx, roots...); err != nil {
		return nil, err
	}
	return v.inspector.Inspect(ctx, chart, visible)
}

// uncache has the next look at roots and their parts go to the disk, as that of atoll verify does: the caches
// know nothing of a file that was deleted by hand. In a bucket each look is paid for, so the overview's check must do.
func (v *Views) uncache(ctx context.Context, roots ...*graph.Root) error {
	if v.store.Bucket != nil {
		return nil
	}
	g, err := graph.Walk(ctx, v.mirror.Stored(), roots, graph.Only(graph.Child, graph.Dependency, graph.Variant))
	for _, n := range g.Nodes() {
		v.store.Manifests.Uncache(n.Ref)
	}
	return err
}

// Count returns how many of the chart's images and dependencies are in a state.
func (c *Chart) Count(state sync.Presence) int {
	images := filter(c.Images, func(image sync.NeededImage) bool { return image.State == state })
	return len(images) + countDependencies(c.Dependencies, state)
}

func countDependencies(charts []sync.NeededChart, state sync.Presence) (count int) {
	for _, chart := range charts {
		if chart.State == state {
			count++
		}
		count += countDependencies(chart.Dependencies, state)
	}
	return count
}
