package selection

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// entriesMatching returns an entry for each chart that a glob names, and that has no entry by its own name.
func entriesMatching(ctx context.Context, cfg *config.Config, lookup Lookup, glob config.Chart) (entries []*Entry) {
	names, err := lookup.ChartNames(ctx, glob)
	if len(names) == 0 {
		e := entryOf(cfg, glob)
		e.Err = cmp.Or[error](err, problem.New(problem.Absent, "no chart of %s has this name and a version that matches %s", glob.Repo, glob.Versions).
			Fix("correct the pattern, or run atoll sync"))
		return []*Entry{e}
	}
	for _, name := range names {
		if !slices.ContainsFunc(cfg.Charts, func(own config.Chart) bool { return own.Repo == glob.Repo && own.Name == name }) {
			entries = append(entries, Matched(cfg, glob, name))
		}
	}
	return entries
}

// Matched returns the entry of one chart that a glob matches.
func Matched(cfg *config.Config, glob config.Chart, name string) *Entry {
	chart, err := glob.Named(glob.Repo, name)
	e := entryOf(cfg, chart)
	e.Err = err
	return e
}
