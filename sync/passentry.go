package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
)

// syncEntry syncs the versions that an entry asks for, and returns those that are postponed.
func (p *pass) syncEntry(ctx context.Context, e *selection.Entry) (postponed []entryVersion) {
	if e.Own != nil {
		p.noteFailure(e, p.syncOwnChart(ctx, e))
		return nil
	}
	versions := p.versionsOf(ctx, e)
	done := parallel.Map(parallelItems, versions, func(version string) bool { return p.syncVersion(ctx, entryVersion{e, version}) })
	for i, version := range versions {
		if !done[i] {
			postponed = append(postponed, entryVersion{e, version})
		}
	}
	return postponed
}

// syncVersion syncs one version. It returns false if the chart must wait for those that it installs.
func (p *pass) syncVersion(ctx context.Context, v entryVersion) (done bool) {
	e := v.entry
	postponed, err := p.syncChart(ctx, mirror.ChartRef{ChartName: e.ChartName(), Version: v.version, Digest: e.Digest}, e.By)
	p.noteOutcome(e.Ref.Stored(), v.version, err)
	p.noteFailure(e, err)
	return !postponed
}

func (p *pass) noteFailure(e *selection.Entry, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed[e] = cmp.Or(p.failed[e], err)
}

// nestedFailure returns the first failure of a nested entry, or of one that it installs in turn.
// Where charts install one another, the latter is not among the entry's own yet.
func (p *pass) nestedFailure(ctx context.Context, e *selection.Entry) error {
	p.mu.Lock()
	err := p.failed[e]
	p.mu.Unlock()
	for _, version := range p.versionsOf(ctx, e) {
		for _, nested := range e.Installs(version) {
			if err == nil && nested.Own == nil {
				err = p.nestedFailure(ctx, nested)
			}
		}
	}
	if err != nil {
		return fmt.Errorf("nested chart %s: %w", e.Name, err)
	}
	return nil
}

// noteOutcome remembers whether a selected version or tag could be stored.
func (p *pass) noteOutcome(repo, version string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.withheld[repo] == nil {
		p.withheld[repo] = map[string]*problem.Error{}
	}
	if err != nil {
		p.withheld[repo][version] = problem.Of(err)
	}
}

// versionsOf returns the versions that an entry asks for, and reports if it cannot.
func (p *pass) versionsOf(ctx context.Context, e *selection.Entry) []string {
	versions, _ := p.versionsByEntry.Do(e, func() ([]string, error) {
		versions, err := p.entryVersions(ctx, e)
		if err != nil {
			p.Fail("chart "+e.Name, err, e.By)
			p.noteFailure(e, err)
		}
		return versions, err
	})
	return versions
}

func (p *pass) versions(ctx context.Context, name mirror.ChartName, want config.Versions) ([]string, error) {
	if p.Lock.Covers(name.Chart) {
		return p.Lock.ChartVersions(name.Chart, want)
	}
	versions, warnings, err := p.session.Versions(ctx, name, want)
	p.warnOf(name, warnings)
	return versions, err
}

func (p *pass) warnOf(name mirror.ChartName, warnings []string) {
	for _, warning := range warnings {
		p.Warn("chart "+name.Name, errors.New(warning))
	}
}
