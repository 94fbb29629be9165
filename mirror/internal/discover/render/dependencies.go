package render

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// suppliedChart is an archive that can take the place of a dependency that is not vendored.
type suppliedChart struct {
	name    string
	version *semver.Version
	chart   *chart.Chart
}

// suppliedCharts are sorted newest first.
type suppliedCharts []suppliedChart

func loadSupplied(archives [][]byte) (all suppliedCharts, err error) {
	for i, archive := range archives {
		var s suppliedChart
		c, err := loader.LoadArchive(bytes.NewReader(archive))
		if err == nil {
			s.name = c.Name()
			s.chart = c
			s.version, err = semver.NewVersion(c.Metadata.Version)
		}
		if err != nil {
			return nil, fmt.Errorf("dependency archive %d is not one that Helm can load: %w", i+1, err)
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b suppliedChart) int { return b.version.Compare(a.version) })
	return all, nil
}

// supply adds what parent and its subcharts declare and do not vendor. Each use gets a
// chart of its own, since Helm changes a subchart to suit its parent.
func (all suppliedCharts) supply(parent *chart.Chart) {
	vendored := slices.Clone(parent.Dependencies())
	var added []*suppliedChart
	for _, d := range parent.Metadata.Dependencies {
		s := all.pick(d, parent.Lock)
		if s == nil || holds(vendored, d.Name) || slices.Contains(added, s) || s.encloses(parent) {
			continue
		}
		parent.AddDependency(clone(s.chart))
		added = append(added, s)
	}
	for _, sub := range parent.Dependencies() {
		all.supply(sub)
	}
}

// pick returns the chart that the lock pins for d, else the newest that fits, else nil.
func (all suppliedCharts) pick(d *chart.Dependency, lock *chart.Lock) (newest *suppliedChart) {
	for i, s := range all {
		version := s.version.Original()
		if s.name != d.Name || d.Version != "" && !chartutil.IsCompatibleRange(d.Version, version) {
			continue
		}
		pins := func(l *chart.Dependency) bool { return l != nil && l.Name == s.name && l.Version == version }
		if lock != nil && slices.ContainsFunc(lock.Dependencies, pins) {
			return &all[i]
		}
		if newest == nil {
			newest = &all[i]
		}
	}
	return newest
}

// encloses reports whether s is c or a chart around it, so that adding it would never end.
func (s *suppliedChart) encloses(c *chart.Chart) bool {
	for ; c != nil; c = c.Parent() {
		if c.Name() == s.name && c.Metadata.Version == s.version.Original() {
			return true
		}
	}
	return false
}
