package store

import (
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// Immutable returns the manifests that have a name for which immutable holds, each with one such name.
// A chart's version is a name too, under whatever tag it is stored.
func (c *Contents) Immutable(immutable func(tag string) bool) map[digest.Digest]string {
	names := map[digest.Digest]string{}
	for _, tag := range slices.Sorted(maps.Keys(c.Tags)) {
		if immutable(tag) {
			names[c.Tags[tag]] = tag
		}
	}
	for _, chart := range c.Charts {
		if chart.hasName(immutable) {
			names[chart.Manifest] = chart.Metadata.Version
		}
	}
	return names
}

func (c *Chart) hasName(matches func(tag string) bool) bool {
	return matches(naming.Tag(c.Metadata.Version)) || c.strictTag != "" && matches(c.strictTag)
}

// Retagged returns what the contents would be if tags pointed at d, or were removed where d is "".
// chart is that of d, or nil.
func (c *Contents) Retagged(tags []string, d digest.Digest, chart *Chart) *Contents {
	targets := maps.Collect(maps.All(c.Tags))
	charts := maps.Collect(maps.All(c.chartByTag))
	for _, tag := range tags {
		delete(targets, tag)
		delete(charts, tag)
		if d != "" {
			targets[tag] = d
		}
		if chart != nil {
			charts[tag] = chart.Under(tag)
		}
	}
	return newContents(targets, charts, c.Files)
}

// FirstChanged returns an immutable tag or chart version that stands for other content in next, or that other content
// newly claims there. It returns "" if there is none.
func (c *Contents) FirstChanged(next *Contents, immutable func(tag string) bool) string {
	for _, tag := range c.ListedTags {
		if d, stored := c.Tags[tag]; stored && immutable(tag) && next.Tags[tag] != d {
			return tag
		}
	}
	for _, chart := range c.Charts {
		if !chart.hasName(immutable) {
			continue
		}
		now := next.Chart(chart.Metadata.Version)
		moved := func(tag string) bool { return next.resolve(tag) != c.resolve(tag) }
		if now == nil || now.Archive != chart.Archive || now.Provenance != chart.Provenance || moved(chart.strictTag) || moved("v"+chart.strictTag) {
			return chart.Metadata.Version
		}
	}
	for tag, rival := range next.chartByTag {
		if rival == nil || c.Tags[tag] == rival.Manifest {
			continue
		}
		if chart := c.Chart(rival.Metadata.Version); chart != nil && chart.hasName(immutable) && chart.Archive != rival.Archive {
			return chart.Metadata.Version
		}
	}
	return ""
}

// ChartUnder returns the chart that a tag gives a client, or nil.
func (c *Contents) ChartUnder(tag string) *Chart {
	if _, stored := c.Tags[tag]; stored {
		return c.chartByTag[tag]
	}
	return c.Chart(naming.Version(tag))
}

func (c *Contents) resolve(tag string) digest.Digest {
	if chart := c.ChartUnder(tag); chart != nil {
		return chart.Manifest
	}
	return c.Tags[tag]
}
