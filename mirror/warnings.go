package mirror

import (
	"cmp"
	"context"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
)

// Warnings returns what the archives of a chart and of its dependencies tell of trouble offline.
func (a *Archives) Warnings(ctx context.Context, n *graph.Node) (warnings []*problem.Error) {
	for _, c := range n.Charts() {
		f, err := a.factsOf(ctx, c.Source, c.Archive.Descriptor)
		if err != nil {
			continue // it fails its check
		}
		subject := "chart " + f.Name + " " + cmp.Or(c.Version, f.Version)
		for _, schema := range f.RemoteSchemas {
			warnings = append(warnings, problem.New("", "Helm fetches a schema from the internet when it installs this chart (%s)", schema).
				Fix("offline, install it with --skip-schema-validation").About(subject))
		}
		if c.Record.FromUpstream() {
			resolver := needResolver{cfg: a.cfg, aliases: c.Record.Chart.Aliases}
			_, _ = resolver.resolve(f.Needs, "") // an error has failed its sync
			for _, warning := range resolver.warnings {
				warnings = append(warnings, problem.New("", "%w", warning).About(subject))
			}
		}
	}
	return warnings
}
