package selection

import (
	"context"
	"path"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Nested returns the record of one version of e's chart, for a chart that installs it.
func (e *Entry) Nested(version string) store.Dependency {
	return store.Dependency{
		Repository: e.Repo.String(),
		Name:       path.Base(e.Ref.Stored()),
		Version:    version,
		Stored:     e.Ref.Stored(),
	}
}

// linkNested gives each root the stored charts that its render installs.
func linkNested(rootsOf map[*Entry][]*graph.Root) {
	for e, roots := range rootsOf {
		for _, root := range roots {
			for _, nested := range e.Installs(root.Version) {
				for _, to := range rootsOf[nested] {
					if to.Err == nil && nested.Own == nil {
						root.Needs.Charts = append(root.Needs.Charts, nested.Nested(to.Version))
					}
				}
			}
		}
	}
}

// withRecordedNested adds a root for each chart that a root's record says it installs, at any
// depth, since a nested chart's images are in its own record.
func (p *Planner) withRecordedNested(ctx context.Context, roots []*graph.Root) []*graph.Root {
	seen := versionsOf(roots)
	for i := 0; i < len(roots); i++ {
		parent := roots[i]
		if !parent.Recorded {
			continue
		}
		probe, err := p.probe(ctx, parent)
		if err != nil {
			continue // the walk reports the error
		}
		for _, chart := range probe.To.Record.Needs().Charts {
			if key := chart.Stored + ":" + chart.Version; !seen[key] {
				seen[key] = true
				root := ChartRoot(naming.LocalChart(chart.Stored), chart.Version, parent.Subject)
				root.Recorded = true
				roots = append(roots, root)
			}
		}
	}
	return roots
}
