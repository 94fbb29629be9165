package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/source"
)

// judge fills in a chart's verdict and its parts. A chart is judged with the values of the config and
// the sources, or with its own if they do not name it.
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
	c.Problems = v.reported(found.Failures, found.Warnings)
	c.Dependencies = found.Dependencies
	c.Images = found.Images
	if found.Hidden {
		c.Verdict = Hidden
		return nil
	}
	traced, current := v.tracedProblems(ctx, store.Ref{Repo: stored.Repo, Digest: stored.Manifest}, c.Since)
	c.Problems = withTraced(ctx, c.Problems, traced)
	for i := range c.Problems {
		c.Problems[i].NeededBy = nil // it is this chart
	}
	switch {
	case !current:
		c.Verdict = Checking
	case len(withSeverity(c.Problems, Error)) > 0:
		c.Verdict = Incomplete
	case found.Pending:
		c.Verdict = Checking
	default:
		c.Verdict = Ready
	}
	return nil
}

// tracedProblems returns what only a reading of the whole config finds of a chart. That reading must have begun after
// the request if there are sources, which can change at any time, or if the last one found a fault, which an import may have mended.
func (v *Views) tracedProblems(ctx context.Context, chart store.Ref, asked time.Time) (_ []Problem, current bool) {
	problemsIn := func(reading outcome[*sync.Traced]) []Problem {
		if reading.err != nil {
			return []Problem{problemOf(Error, "atoll verify", reading.err)}
		}
		traced := cmp.Or(reading.value, &sync.Traced{})
		return v.reported(traced.Failures[chart], traced.Warnings)
	}
	since := v.lastSync().Finished
	if len(source.Inputs(v.cfg)) > 0 || len(problemsIn(v.trace.peek())) > 0 {
		since = later(since, asked)
	}
	reading, current := v.trace.get(ctx, since, v.isSmall(ctx))
	if !current {
		return nil, false
	}
	return problemsIn(reading), true
}

// withTraced adds the traced problems that are not known yet, errors first. A restricted caller gets only their count.
func withTraced(ctx context.Context, known, traced []Problem) []Problem {
	traced = filter(traced, func(p Problem) bool {
		return !slices.ContainsFunc(known, func(other Problem) bool { return other.Severity == p.Severity && other.Message == p.Message })
	})
	all := []Problem{}
	for _, severity := range []Severity{Error, Warning} {
		added := withSeverity(traced, severity)
		if restricted(ctx) {
			added = summary(severity, len(added))
		}
		all = append(all, withSeverity(known, severity)...)
		all = append(all, added...)
	}
	return all
}

// inspect looks twice, since only the first look tells which parts to drop from the store's caches.
func (v *Views) inspect(ctx context.Context, chart *store.Chart) (*sync.Inspection, error) {
	var visible func(string) bool
	if restricted(ctx) {
		visible = auth.RightsOf(ctx).MayPull
	}
	found, err := v.inspector.Inspect(ctx, chart, visible)
	if err != nil || found.Pending || found.Hidden || !v.uncaches() {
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

// uncaches is false for a bucket, where each look is paid for, so that the overview's check must do.
func (v *Views) uncaches() bool { return v.store.Bucket == nil }

// uncache has the next look at roots and their parts go to the disk, as that of atoll verify does: the caches
// know nothing of a file that was deleted by hand.
func (v *Views) uncache(ctx context.Context, roots ...*graph.Root) error {
	if !v.uncaches() {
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
