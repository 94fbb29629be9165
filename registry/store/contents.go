package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// Contents is what one repository held at one moment. It is shared and must not be
// changed. A [*Chart] stays the same pointer for as long as the chart is unchanged.
type Contents struct {
	// Tags holds every stored tag.
	Tags map[string]digest.Digest

	// ListedTags is the tag list for clients, sorted. It leaves out plain files and vendored
	// fallbacks, and adds the strict form of each chart version.
	ListedTags []string

	// Files holds the plain files, by their tags.
	Files map[string]*StoredFile

	// Charts holds one chart for each version, newest first, without vendored fallbacks.
	Charts    []*Chart
	Fallbacks []*Chart
	// Unreadable says why, for each tag that spells a version and whose manifest or chart config
	// is lost. It may be a chart that Charts lacks.
	Unreadable map[string]error

	// These hold Charts and, where those leave room, Fallbacks.
	byVersion, byStrictVersion map[string]*Chart

	chartByTag     map[string]*Chart
	attachmentTags map[digest.Digest][]string // by subject

	indexing   sync.Once
	byManifest map[digest.Digest][]string // made on first use, since few repositories need it
}

// Without returns the contents less the charts for which leave returns true.
func (c *Contents) Without(leave func(*Chart) bool) *Contents {
	if !slices.ContainsFunc(c.Charts, leave) {
		return c
	}
	tags := maps.Clone(c.Tags)
	maps.DeleteFunc(tags, func(tag string, _ digest.Digest) bool { return c.chartByTag[tag] != nil && leave(c.chartByTag[tag]) })
	return newContents(tags, c.chartByTag, c.Files)
}

func newContents(tags map[string]digest.Digest, charts map[string]*Chart, files map[string]*StoredFile) *Contents {
	c := &Contents{Tags: maps.Clone(tags), Files: maps.Clone(files), chartByTag: maps.Clone(charts), attachmentTags: map[digest.Digest][]string{}}
	versioned := map[digest.Digest]bool{}
	for tag, d := range tags {
		if chart := charts[tag]; chart != nil && chart.Record.isVersion(tag) {
			versioned[d] = true
		}
	}
	byVersion := map[string]*Chart{}
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		if files[tag] != nil {
			continue
		}
		if subject := naming.SubjectOf(tag); subject != "" {
			c.attachmentTags[subject] = append(c.attachmentTags[subject], tag)
		}
		chart := charts[tag]
		if chart != nil && chart.Record.VendoredFallback() {
			c.Fallbacks = append(c.Fallbacks, chart)
			continue
		}
		c.ListedTags = append(c.ListedTags, tag)
		if chart == nil || versioned[chart.Manifest] && !chart.Record.isVersion(tag) {
			continue
		}
		// Where tags disagree on a version, the one that spells it decides.
		if byVersion[chart.Metadata.Version] == nil || tag == naming.Tag(chart.Metadata.Version) {
			byVersion[chart.Metadata.Version] = chart
		}
	}
	c.Charts = slices.SortedFunc(maps.Values(byVersion), func(a, b *Chart) int {
		return config.CompareVersions(a.version, b.version)
	})
	for _, chart := range c.Charts {
		if chart.strictTag != "" {
			c.ListedTags = append(c.ListedTags, chart.strictTag)
		}
	}
	c.byVersion = byVersion
	c.byStrictVersion = make(map[string]*Chart, len(byVersion))
	for _, chart := range c.AllCharts() {
		c.byVersion[chart.Metadata.Version] = cmp.Or(c.byVersion[chart.Metadata.Version], chart)
		c.byStrictVersion[chart.strict] = cmp.Or(c.byStrictVersion[chart.strict], chart)
	}
	slices.Sort(c.ListedTags)
	c.ListedTags = slices.Compact(c.ListedTags)
	return c
}

// AllCharts returns Charts, and then Fallbacks.
func (c *Contents) AllCharts() []*Chart { return slices.Concat(c.Charts, c.Fallbacks) }

// AttachmentTags returns the tags that tie a signature or another referrer to subject, sorted.
func (c *Contents) AttachmentTags(subject digest.Digest) []string { return c.attachmentTags[subject] }

// TagsOf returns the tags that point at d, sorted.
func (c *Contents) TagsOf(d digest.Digest) []string {
	c.indexing.Do(func() {
		c.byManifest = make(map[digest.Digest][]string, len(c.Tags))
		for tag, target := range c.Tags {
			c.byManifest[target] = append(c.byManifest[target], tag)
		}
	})
	return slices.Sorted(slices.Values(c.byManifest[d]))
}

// tagsOfVersion returns the tags of chart, less those that give its manifest another version.
func (c *Contents) tagsOfVersion(chart *Chart) []string {
	return slices.DeleteFunc(c.TagsOf(chart.Manifest), func(tag string) bool {
		return chart.Record.isVersion(tag) && !spells(tag, chart.Metadata.Version)
	})
}

// Versions returns the version of each of Charts.
func (c *Contents) Versions() []string {
	versions := make([]string, len(c.Charts))
	for i, chart := range c.Charts {
		versions[i] = chart.Metadata.Version
	}
	return versions
}

// Chart returns the chart with this very version, give or take a leading "v", or nil.
// It is the only way to a vendored fallback.
func (c *Contents) Chart(version string) *Chart {
	if chart := c.byVersion[version]; chart != nil {
		return chart
	}
	// A version that leaves out its minor or patch number is a range.
	want, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	if err != nil {
		return nil
	}
	return c.byStrictVersion[want.String()]
}

// Match returns the chart that a classic repository would give for version, or nil.
// There "1.2" means the newest 1.2.x and "1.2.3" takes 1.2.3+build, whereas Helm asks a
// registry for just that tag; a dependency must resolve alike once it is rewritten.
func (c *Contents) Match(version string) *Chart {
	if want, err := semver.NewVersion(version); err != nil || want.Metadata() != "" {
		return c.Chart(version)
	}
	return c.Within(version)
}

// UnreadableWithin returns the error of a tag in [Contents.Unreadable] that Helm would take for
// a version or a range, in place of [Contents.Within].
func (c *Contents) UnreadableWithin(versions string) error {
	if len(c.Unreadable) == 0 || c.Chart(versions) != nil {
		return nil
	}
	within := rangeOf(versions)
	best := c.Within(versions)
	for _, tag := range slices.Sorted(maps.Keys(c.Unreadable)) {
		version := semver.MustParse(naming.Version(tag))
		if within(version) && (best == nil || version.GreaterThan(best.version)) {
			return c.Unreadable[tag]
		}
	}
	return nil
}

// Within returns the chart that Helm would take for a version or a range, or nil.
func (c *Contents) Within(versions string) *Chart {
	if chart := c.Chart(versions); chart != nil {
		return chart
	}
	within := rangeOf(versions)
	for _, chart := range c.Charts {
		if within(chart.version) {
			return chart
		}
	}
	return nil
}

// rangeOf returns the test of a range. One that cannot be read holds nothing.
func rangeOf(versions string) func(*semver.Version) bool {
	within, err := semver.NewConstraint(cmp.Or(versions, "*"))
	return func(version *semver.Version) bool { return err == nil && within.Check(version) }
}
