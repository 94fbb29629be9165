package selection

import (
	"context"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source"
)

// isRehearsed reports whether a recording says that a rehearsal installed this version of the entry's chart.
func (e *Entry) isRehearsed(version string) bool {
	if e.Own != nil {
		return len(e.rehearsed) > 0 && e.rehearsed.Has(naming.ChartRepo{}, mirror.NameOf(e.Own), version)
	}
	return slices.ContainsFunc(e.rehearsed, func(c config.Install) bool {
		return e.names.Chart(c.Repo, c.Name).Stored() == e.Ref.Stored() && c.Allows(version)
	})
}

// Rehearsed returns what the recordings among the config's sources list as rehearsed. It is for a selection that
// leaves the sources unread, and runs no command.
func (p *Planner) Rehearsed(ctx context.Context, synced Synced) config.Rehearsed {
	inputs := slices.DeleteFunc(source.Inputs(p.Config()), func(in source.Input) bool { return len(in.Exec) > 0 || in.Chart != nil })
	lookup := p.Lookup(&Selection{Synced: synced})
	return source.Read(ctx, p.Config(), inputs, lookup).Found().Rehearsed
}
