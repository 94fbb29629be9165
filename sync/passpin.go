package sync

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/internal/selection"
)

// entryVersions returns the versions that an entry asks for. A digest stands for just one.
func (p *pass) entryVersions(ctx context.Context, e *selection.Entry) ([]string, error) {
	name := e.ChartName()
	switch {
	case e.Err != nil:
		return nil, e.Err
	case p.Lock.Covers(e.Ref):
		return p.Lock.EntryVersions(e)
	case e.Digest == "":
		return p.versions(ctx, name, e.Versions)
	}
	version, warnings, err := p.session.PinnedVersion(ctx, name, e.Chart)
	p.warnOf(name, warnings)
	if err != nil {
		return nil, err
	}
	return []string{version}, nil
}

// newestOf returns the newest chart that an entry asks for.
func (p *pass) newestOf(ctx context.Context, e *selection.Entry) (*mirror.Chart, error) {
	name := e.ChartName()
	switch {
	case e.Own != nil:
		return p.session.OwnChart(ctx, e.Own, e.NamedBy)
	case e.Digest == "" && e.Err == nil:
		return p.newest(ctx, name, e.Versions)
	}
	versions, err := p.entryVersions(ctx, e)
	if err != nil {
		return nil, err
	}
	return p.load(ctx, mirror.ChartRef{ChartName: name, Version: versions[0], Digest: e.Digest})
}

// digestFor returns the digest to which any entry pins a version. A stored version never changes,
// so another entry or a parent that comes to it first must take the pinned one too.
func (p *pass) digestFor(ctx context.Context, ref mirror.ChartRef) digest.Digest {
	for _, e := range p.Charts {
		if e.Digest == "" || e.Ref.Stored() != ref.Stored() {
			continue
		}
		if e.Names(ref.Version) || slices.Contains(p.versionsOf(ctx, e), ref.Version) {
			return e.Digest
		}
	}
	return ""
}

// recordEntry notes how an entry has the chart n served, for an Atoll that lacks the entry.
func (p *pass) recordEntry(n *graph.Node) {
	var entries []config.Chart
	for _, e := range p.Charts {
		if e.Found != nil && e.Own == nil && e.Ref.Stored() == n.Repo {
			entries = append(entries, e.Chart)
		}
	}
	if typed, ok := p.session.Config().EntryFor(n.Repo, n.Identity()); ok {
		entries = append(entries, typed)
	}
	if entry, ok := config.DecidingEntry(entries, n.Identity()); ok {
		n.Record.Chart.Rewrite = entry.OwnStyle()
		n.Record.Chart.Pinned = entry.Digest == n.Digest
	}
}
