package sync

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// Target is one chart, as a person names it on the command line.
type Target struct {
	// Chart is a name in the config or the store, or a repository's URL with the chart's
	// name behind it. For the user's own chart it is only shown.
	Chart string `json:"chart,omitempty"`
	// Archive is the user's own chart, from [mirror.ReadChart].
	Archive []byte `json:"archive,omitempty"`

	// These replace what the config says of the chart, where they are set.
	Versions string `json:"versions,omitempty"`
	mirror.Rendering
}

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
func (t Target) selection(ctx context.Context, a *mirror.Archives) (sel selection.Selection, err error) {
	cfg := a.Config()
	sel.Charts, err = t.entries(ctx, a)
	if err != nil {
		return sel, err
	}
	for _, e := range sel.Charts {
		if t.Versions != "" {
			e.Digest = ""
			e.Versions, err = config.ParseVersions(t.Versions)
			if err != nil {
				return sel, problem.New(problem.Misuse, "--version: %v", err)
			}
		}
		if len(t.Values) > 0 {
			e.Values = t.Values
		}
		e.Namespace = cmp.Or(t.Namespace, e.Namespace)
		e.Release = cmp.Or(t.Release, e.Release)
		e.ByRecord = len(e.Values) == 0 && t.KubeVersion == "" && e.Namespace == "" && e.Release == ""
		e.KubeVersion = cmp.Or(t.KubeVersion, e.KubeVersion, cfg.KubeVersion)
		// The question is whether it will install, even if its images were never synced.
		if e.Images != config.ImagesAll {
			e.Images = config.ImagesNeeded
		}
	}
	if configured := sel.Charts[0].Position.File != ""; configured && t.Versions == "" {
		sel.Lock, err = selection.ReadLock(cfg.Lock)
	}
	return sel, err
}

func (t Target) entries(ctx context.Context, a *mirror.Archives) ([]*selection.Entry, error) {
	if t.Archive != nil {
		return []*selection.Entry{{Own: t.Archive, By: t.Chart}}, nil
	}
	sel, _ := selection.Of(a.Config(), "") // only a lock can fail
	repo, name, isURL := t.byURL()
	if strings.Contains(t.Chart, "://") && (!isURL || strings.ContainsAny(name, ":@?") || strings.HasSuffix(name, ".tgz")) {
		return nil, problem.New(problem.Misuse, "a chart's URL is its repository's with its name behind it, like https://charts.jetstack.io/cert-manager").
			Fix("give a version with --version")
	}
	ref := a.Config().Names().Chart(repo, name)
	if !isURL {
		stored, err := storedName(ctx, a.Store(), sel.Charts, t.Chart)
		if err != nil {
			return nil, err
		}
		ref = naming.LocalChart(stored)
	}
	if configured := slices.DeleteFunc(sel.Charts, func(e *selection.Entry) bool { return e.Ref.Stored() != ref.Stored() }); len(configured) > 0 {
		return configured, nil
	}
	return []*selection.Entry{{Chart: config.Chart{Name: ref.Name}, Ref: ref, By: "the command line"}}, nil
}

// storedName returns the one repository of charts that a name, or the end of one, stands for.
func storedName(ctx context.Context, s *store.Store, entries []*selection.Entry, asked string) (string, error) {
	var repos []string
	for _, e := range entries {
		repos = append(repos, e.Ref.Stored())
	}
	if len(naming.EndingIn(repos, asked)) == 0 {
		charts, err := s.Catalog.Charts(ctx)
		if err != nil {
			return "", err
		}
		for _, c := range charts {
			repos = append(repos, c.Repo)
		}
	}
	repo, err := oneOf(repos, asked)
	if repo == "" && err == nil {
		return "", problem.New(problem.Misuse, "%q is no file or folder, and no chart in the config or the store", asked).
			Fix("name an upstream's chart by URL, like https://charts.jetstack.io/cert-manager")
	}
	return repo, err
}

// oneOf returns the one of repos that asked stands for, or "" if there is none.
func oneOf(repos []string, asked string) (string, error) {
	matches := slices.Compact(slices.Sorted(slices.Values(naming.EndingIn(repos, asked))))
	if len(matches) > 1 {
		return "", problem.New(problem.Misuse, "%q could be %s", asked, strings.Join(matches, " or ")).Fix("give the whole name")
	}
	return cmp.Or(matches...), nil
}
