package sync

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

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

// oneOf returns the repository among repos that asked names, in full or by its end, or "" if there is none.
func oneOf(repos []string, asked string) (string, error) {
	matches := slices.Compact(slices.Sorted(slices.Values(naming.EndingIn(repos, asked))))
	if len(matches) > 1 {
		return "", problem.New(problem.Misuse, "%q could be %s", asked, strings.Join(matches, " or ")).Fix("give the whole name")
	}
	return cmp.Or(matches...), nil
}

// upstreamOf returns the chart that a stored one was mirrored from, or else that one itself.
func upstreamOf(ctx context.Context, s *store.Store, stored naming.Chart) naming.Chart {
	contents, err := s.Contents(ctx, stored.Stored())
	if err != nil {
		return stored // the walk reports the error
	}
	for _, c := range contents.Charts {
		if !c.Record.FromUpstream() {
			continue
		}
		repo, err := naming.ParseChartRepo(c.Record.Chart.Repository)
		for _, name := range []string{c.Metadata.Name, stored.Name} { // only the first has its capitals
			upstream := naming.Chart{Repo: repo, Name: name}
			if err == nil && upstream.Stored() == stored.Stored() {
				return upstream
			}
		}
	}
	return stored
}
