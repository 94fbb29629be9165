package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/naming"
)

// MatchesName reports whether the name of an entry of [Config.ChartGlobs] matches a chart's.
// It compares the name as Atoll spells it, in lower case, so that an index and the store give one answer.
func (c Chart) MatchesName(name string) bool {
	segment := naming.Segment(name)
	return segment != "" && doublestar.MatchUnvalidated(strings.ToLower(c.Name), segment)
}

// MatchesStored is [Chart.MatchesName] for a repository of the store. It returns the chart's name there.
func (c Chart) MatchesStored(repo string) (name string, ok bool) {
	folder, name := path.Split(repo)
	if folder != c.Repo.Name()+"/" || !c.MatchesName(name) {
		return "", false
	}
	return name, true
}

// RepoCharts returns the entries of charts that have a repo: those with a name, and then the globs.
func (c *Config) RepoCharts() []Chart { return slices.Concat(c.Charts, c.ChartGlobs) }

// globsFor returns an entry for the chart in the repository repo of the store from each glob that matches it.
func (c *Config) globsFor(repo string) []Chart {
	var entries []Chart
	for _, glob := range c.ChartGlobs {
		if name, ok := glob.MatchesStored(repo); ok {
			glob.Name = name
			glob.stored = repo
			entries = append(entries, glob)
		}
	}
	return entries
}

func parseNameOrGlob(s string) (string, error) {
	if !isGlob(s) {
		return parseChartName(s)
	}
	if strings.ContainsAny(s, "/:@ ") || hasLooseComma(s) {
		return "", fmt.Errorf(`%q is not a pattern of charts' names; write it like "kube-*" or "{loki,tempo}", with the path in repo`, s)
	}
	return s, checkGlob(s)
}

func (l *loader) addGlob(v value, glob Chart) error {
	switch {
	case glob.Repo.OCI():
		return v.errorf("a registry does not list its charts, so a glob cannot match them; give each chart an entry with its name")
	case glob.Digest != "":
		return v.errorf("a digest belongs to one chart, and name is a glob; give that chart an entry of its own")
	}
	l.cfg.ChartGlobs = append(l.cfg.ChartGlobs, glob)
	return nil
}
