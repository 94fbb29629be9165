package render

import (
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

// separateAliases gives each alias of a dependency subcharts of its own, as Helm 4 does.
// In Helm 3 the aliases share them, so that they are rendered for only one.
func (c *Chart) separateAliases(parent *chart.Chart) {
	var subcharts []*chart.Chart
	for _, sub := range parent.Dependencies() {
		uses := usesOf(sub, parent)
		shared := len(uses) > 1 && len(sub.Dependencies()) > 0
		c.ambiguous = c.ambiguous || shared
		if !shared || c.helm == engine.Helm3 {
			subcharts = append(subcharts, sub)
			continue
		}
		for _, use := range uses {
			own := clone(sub)
			if use.Alias != "" {
				use.Name = use.Alias
				own.Metadata.Name = use.Alias
			}
			subcharts = append(subcharts, own)
		}
	}
	parent.SetDependencies(subcharts...)
	for _, sub := range subcharts {
		c.separateAliases(sub)
	}
}

// usesOf returns the entries of parent's dependencies that stand for sub.
func usesOf(sub, parent *chart.Chart) []*chart.Dependency {
	return slices.DeleteFunc(slices.Clone(parent.Metadata.Dependencies), func(d *chart.Dependency) bool {
		return d.Name != sub.Name() || !chartutil.IsCompatibleRange(d.Version, sub.Metadata.Version)
	})
}

// clone copies the parts of a chart that Helm changes when it processes dependencies, or that a template can.
func clone(original *chart.Chart) *chart.Chart {
	copied := *original
	copied.Metadata = cloneMetadata(*original.Metadata)
	copied.Values = copies{}.ofMapping(original.Values)
	copied.SetDependencies()
	for _, sub := range original.Dependencies() {
		copied.AddDependency(clone(sub))
	}
	return &copied
}

func cloneMetadata(m chart.Metadata) *chart.Metadata {
	m.Annotations = maps.Clone(m.Annotations)
	m.Keywords = slices.Clone(m.Keywords)
	m.Sources = slices.Clone(m.Sources)
	m.Maintainers = cloneEach(m.Maintainers)
	m.Dependencies = cloneEach(m.Dependencies)
	for _, d := range m.Dependencies {
		d.Tags = slices.Clone(d.Tags)
	}
	return &m
}

// cloneEach keeps a nil list nil, since Helm tells an empty list of dependencies from none.
func cloneEach[T any](originals []*T) []*T {
	all := slices.Clone(originals)
	for i, original := range originals {
		all[i] = new(*original)
	}
	return all
}
