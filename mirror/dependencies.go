package mirror

import (
	"context"
	"path"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/graph"
)

// Skipped reports whether e is a dependency that its source has let the chart do without.
func Skipped(e *graph.Edge) bool {
	return e.Kind == graph.Dependency && e.To == nil && e.Err == nil
}

// CheckInstallable returns an error if n lacks a dependency that Helm must fetch to install it.
// Such a chart is stored only for a parent that vendors it.
func (a *Archives) CheckInstallable(ctx context.Context, n *graph.Node) error {
	for _, e := range n.Edges {
		if !Skipped(e) {
			continue
		}
		needs := withDeclared{Repository: n.Source, archives: a}.declared(ctx, n.Digest)
		if slices.ContainsFunc(needs, func(need chartfile.Need) bool { return need.Name == e.Dependency.Name && !need.Optional }) {
			return problem.New(problem.NotStored, "%s is not stored", e).Fix("run atoll sync, which says why")
		}
	}
	return nil
}

// DependencyWarnings tells where the store has something other than what the upstream has
// published for a dependency of the chart n, or nothing.
func (a *Archives) DependencyWarnings(ctx context.Context, n *graph.Node) []*problem.Error {
	const remedy = "each sync asks its upstream again"
	warnings := a.newerDependencies(ctx, n)
	for _, e := range n.Edges {
		switch {
		case Skipped(e):
			warnings = append(warnings, problem.New("", "%s of %s is not stored, which only helm dependency build needs", e, path.Base(n.Repo)).Fix(remedy))
		case e.Kind == graph.Dependency && e.To != nil && e.To.Record.VendoredFallback():
			warnings = append(warnings, problem.New("", "%s is the copy vendored in %s, not its upstream's", e, e.To.Record.Chart.VendoredIn).Fix(remedy))
		}
	}
	return warnings
}

// newerDependencies warns where Helm would take another version of a dependency than the one
// that a lock or an exporter has proved n with.
func (a *Archives) newerDependencies(ctx context.Context, n *graph.Node) (warnings []*problem.Error) {
	if !n.Record.Rewritten() {
		return nil
	}
	ranged := withDeclared{Repository: n.Source, archives: a}.withRanges(ctx, n.Digest, n.Record)
	for i, d := range ranged.Chart.Dependencies {
		proved := n.Record.Chart.Dependencies[i].Version
		if d.Version == proved {
			continue
		}
		if newest := a.served(ctx, d); newest != nil && !SameVersion(newest.Metadata.Version, proved) {
			warnings = append(warnings, problem.New("", "its images are those of %s %s, but for %s Helm now takes %s", d.Name, proved, d.Version, newest.Metadata.Version).
				Fix("lock or export it again, or remove the version that you do not install"))
		}
	}
	return warnings
}
