package sync

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/source"
)

// Target is one chart or one source, as a person names it on the command line.
type Target struct {
	// Source, if set, stands in place of all the rest, unless Chart is the name of one.
	Source *Path `json:"source,omitempty"`

	// Chart is a name in the config or the store, or a repository's URL with the chart's
	// name behind it. For the user's own chart it is only shown.
	Chart string `json:"chart,omitempty"`
	// Archive is the user's own chart, from [mirror.ReadChart].
	Archive []byte `json:"archive,omitempty"`
	// ArchivePath, if set, is the absolute path by which the config may have entries for that.
	ArchivePath string `json:"archivePath,omitempty"`

	// These replace what the config says of the chart, where they are set.
	Versions string `json:"versions,omitempty"`
	mirror.Rendering

	// skipSources leaves the config's sources unread.
	skipSources bool
	// atUpstream takes the name of a stored chart that nothing selects for that of its upstream's.
	atUpstream bool
}

func (t Target) isAll() bool { return t.Chart == "" && t.Source == nil }

// Host returns the upstream host that the target names by URL, if it does.
func (t Target) Host() string {
	repo, _, _ := t.byURL()
	return repo.Host()
}

func (t Target) byURL() (repo naming.ChartRepo, name string, ok bool) {
	address := strings.TrimRight(t.Chart, "/")
	slash := strings.LastIndexByte(address, '/')
	repo, err := naming.ParseChartRepo(address[:max(slash, 0)])
	return repo, address[slash+1:], err == nil && t.Archive == nil
}

// selection returns the target's entries. It has the config's lock if the config decides their versions.
func (t Target) selection(ctx context.Context, planner *selection.Planner) (*selection.Selection, error) {
	cfg := planner.Config()
	if t.Source != nil && t.Chart == "" {
		return t.Source.selection(ctx, planner)
	}
	var versions config.Versions
	if t.Versions != "" {
		var err error
		versions, err = config.ParseVersions(t.Versions)
		if err != nil {
			return nil, problem.New(problem.Misuse, "--version: %v", err)
		}
	}
	sel, err := t.entries(ctx, planner)
	if t.Source != nil && problem.KindOf(err) == problem.Misuse {
		return t.Source.selection(ctx, planner)
	} else if err != nil {
		return nil, err
	}
	sel.Adjust = func(e *selection.Entry) {
		if t.Versions != "" {
			e.Digest = ""
			e.Versions = versions
		}
		t.adjust(cfg, e)
	}
	return sel, nil
}

// adjust puts what the target says in place of what the config says.
func (t Target) adjust(cfg *config.Config, e *selection.Entry) {
	if len(t.Values) > 0 {
		e.Values = t.Values
	}
	e.Namespace = cmp.Or(t.Namespace, e.Namespace)
	e.Release = cmp.Or(t.Release, e.Release)
	hasDefaults := len(e.Values) == 0 && t.KubeVersion == "" && e.Namespace == "" && e.Release == ""
	e.ByRecord = hasDefaults && e.ExtraImages == nil && e.Found == nil
	e.KubeVersion = cmp.Or(t.KubeVersion, e.KubeVersion, cfg.KubeVersion)
	// The question is whether it will install, even if its images were never synced.
	if e.Images != config.ImagesAll {
		e.Images = config.ImagesNeeded
	}
}

// entries returns what the config selects of the target's chart, or else an entry of its own.
func (t Target) entries(ctx context.Context, planner *selection.Planner) (*selection.Selection, error) {
	if t.Archive != nil {
		return t.ownEntries(ctx, planner)
	}
	cfg := planner.Config()
	repo, name, isURL := t.byURL()
	if strings.Contains(t.Chart, "://") && (!isURL || strings.ContainsAny(name, ":@?") || strings.HasSuffix(name, ".tgz")) {
		return nil, problem.New(problem.Misuse, "a chart's URL is its repository's with its name behind it, like https://charts.jetstack.io/cert-manager").
			Fix("give a version with --version")
	}
	synced, err := selection.LoadSynced(ctx, planner.Store())
	if err != nil {
		return nil, err
	}
	sel := selection.OfEntries(cfg)
	sel.Images = nil
	sel.Files = nil
	sel.Synced = synced
	entries := sel.Charts
	if !t.skipSources {
		var named []*selection.Entry
		named, sel.Unread = planner.Named(ctx, synced)
		entries = slices.Concat(entries, named)
		sel.Rehearsed = planner.Rehearsed(ctx, synced)
	}
	ref := cfg.Names().Chart(repo, name)
	if !isURL {
		stored, err := storedName(ctx, planner.Store(), entries, t.Chart)
		if err != nil {
			return nil, err
		}
		ref = naming.LocalChart(stored)
	}
	sel.Only = func(e *selection.Entry) bool { return e.Own == nil && e.Ref.Stored() == ref.Stored() }
	for _, glob := range cfg.ChartGlobs {
		if name, ok := glob.MatchesStored(ref.Stored()); ok && !slices.ContainsFunc(sel.Charts, sel.Only) {
			sel.Charts = append(sel.Charts, selection.Matched(cfg, glob, name))
		}
	}
	found := func(e *selection.Entry) bool { return e.Found != nil && e.Found.Parent == nil && sel.Only(e) }
	if slices.ContainsFunc(entries, found) {
		sel.Inputs = source.Inputs(cfg)
	} else if !slices.ContainsFunc(sel.Charts, sel.Only) {
		if t.atUpstream && !isURL {
			ref = upstreamOf(ctx, planner.Store(), ref)
		}
		sel.Charts = []*selection.Entry{{Chart: config.Chart{Name: ref.Name}, Ref: ref, By: "the command line"}}
		return sel, nil
	}
	if t.Versions == "" {
		sel.Lock, err = selection.ReadLock(cfg.Lock)
	}
	return sel, err
}

// ownEntries is [Target.entries] for the user's own chart.
func (t Target) ownEntries(ctx context.Context, planner *selection.Planner) (*selection.Selection, error) {
	sel := &selection.Selection{}
	for _, chart := range planner.Config().LocalCharts {
		if filepath.Clean(chart.Path) == t.ArchivePath {
			sel.Charts = append(sel.Charts, &selection.Entry{Chart: chart, Own: t.Archive, By: chart.Position.String()})
		}
	}
	if len(sel.Charts) == 0 {
		sel.Charts = []*selection.Entry{{Own: t.Archive, By: t.Chart}}
	}
	var err error
	sel.Synced, err = selection.LoadSynced(ctx, planner.Store())
	sel.Rehearsed = planner.Rehearsed(ctx, sel.Synced)
	return sel, err
}
