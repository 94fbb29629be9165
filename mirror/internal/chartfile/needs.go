package chartfile

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
)

// Need is a dependency on a chart in a remote repository.
type Need struct {
	// Name, Repository and Constraint are as declared. Repository may be
	// "@name" or "alias:name".
	Name, Repository, Constraint string
	// LockedRepository is what the lock says, if anything. For an alias, Helm
	// writes the URL there.
	LockedRepository string
	// Version is the one that the lock pins, if that fits Constraint; else the
	// newest that fits among the declaring chart's subcharts; else empty.
	Version string
	// Vendored reports whether there is a subchart with this Name and Version.
	Vendored bool
	// Optional reports whether Helm installs the top chart without fetching it. Helm checks only
	// the top chart's own dependencies, and only that a subchart has each one's name.
	Optional bool
}

func (t *tree) needs() []Need {
	var needs []Need
	seen := map[Need]bool{}
	vendored := t.vendored()
	for _, c := range t.all() {
		for _, need := range c.ownNeeds() {
			need.Vendored = vendored[releaseOf(need.Name, need.Version)] != nil
			need.Optional = c != t || t.hasSubchart(need.Name)
			if !seen[need] {
				seen[need] = true
				needs = append(needs, need)
			}
		}
	}
	return needs
}

func (t *tree) hasSubchart(name string) bool {
	return slices.ContainsFunc(t.subcharts, func(sub *tree) bool { return sub.metadata.Name == name })
}

func (t *tree) ownNeeds() []Need {
	var needs []Need
	locked := lockEntries(t.lock)
	matches := matchLock(t.metadata.Dependencies, locked)
	for i, declared := range t.metadata.Dependencies {
		need := Need{Name: declared.Name, Repository: repositoryOf(declared), Constraint: declared.Version}
		if _, local := localPath(need.Repository); local || need.Repository == "" {
			continue
		}
		need.LockedRepository = lockedRepository(declared, matches[i], locked)
		if matches[i] != nil && pins(matches[i].Version, declared.Version) {
			need.Version = matches[i].Version
		} else {
			need.Version = t.newestSubchart(declared)
		}
		needs = append(needs, need)
	}
	return needs
}

// repositoryOf returns a repository as Helm sanitizes it, without the space
// that the last line break of a block scalar turns into.
func repositoryOf(d *chart.Dependency) string {
	if d == nil {
		return ""
	}
	clean := chart.Dependency{Repository: d.Repository}
	_ = clean.Validate() // refuses only aliases, and this has none
	return strings.TrimSpace(clean.Repository)
}

// lockedRepository falls back to an entry whose version no longer fits, which
// still tells what an alias stands for.
func lockedRepository(declared, match *chart.Dependency, locked []*chart.Dependency) string {
	if match != nil {
		return repositoryOf(match)
	}
	for _, entry := range locked {
		if entry != nil && entry.Name == declared.Name {
			return repositoryOf(entry)
		}
	}
	return ""
}

// pins reports whether a lock's version is one version. Helm copies the
// constraint there when it has no index to resolve it with, and then "1.2" is a range.
func pins(version, constraint string) bool {
	if _, err := semver.NewVersion(version); err != nil {
		return false
	}
	return version != constraint || strings.Count(version, ".") >= 2
}

func (t *tree) newestSubchart(declared *chart.Dependency) string {
	var newest *semver.Version
	fits := versionMatcher(declared.Version)
	for _, sub := range t.subcharts {
		if sub.metadata.Name != declared.Name || !fits(sub.metadata.Version) {
			continue
		}
		if v, err := semver.NewVersion(sub.metadata.Version); err == nil && (newest == nil || v.GreaterThan(newest)) {
			newest = v
		}
	}
	if newest == nil {
		return ""
	}
	return newest.Original()
}
