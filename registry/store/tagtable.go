package store

import (
	"maps"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// tagTable is what the tags of a repository point at. A write changes it by one tag, and finds what
// it must know by a key, so that neither costs more in a repository with thousands.
type tagTable struct {
	tags       map[string]digest.Digest
	charts     map[string]*Chart
	files      map[string]*StoredFile
	unreadable map[string]error

	targets     map[digest.Digest]target
	versionTags map[string][]string // those of charts, by the normal form of their versions
	since       map[time.Time]int   // counts the charts by [Chart.since], less vendored fallbacks
}

// target is a manifest that has tags.
type target struct {
	tags     []string
	notChart bool
}

// tagged is what a tag points at.
type tagged struct {
	manifest digest.Digest
	chart    *Chart
	file     *StoredFile
	// notChart means that the manifest's own bytes say so, which holds for ever.
	notChart bool
}

func newTagTable() *tagTable {
	return &tagTable{
		tags: map[string]digest.Digest{}, charts: map[string]*Chart{}, files: map[string]*StoredFile{}, unreadable: map[string]error{},
		targets: map[digest.Digest]target{}, versionTags: map[string][]string{}, since: map[time.Time]int{},
	}
}

// set notes what [Catalog.readTag] returned.
func (t *tagTable) set(tag string, found tagged, err error) {
	t.remove(tag)
	if found.manifest == "" {
		return
	}
	t.tags[tag] = found.manifest
	t.targets[found.manifest] = target{tags: append(t.targets[found.manifest].tags, tag), notChart: found.notChart}
	if Lost(err) && naming.AnyVersion(tag) {
		t.unreadable[tag] = err
	}
	if found.file != nil {
		t.files[tag] = found.file
	}
	if chart := found.chart; chart != nil {
		t.charts[tag] = chart
		version := chart.version.String()
		t.versionTags[version] = append(t.versionTags[version], tag)
		t.countSince(chart, 1)
	}
}

func (t *tagTable) remove(tag string) {
	d, known := t.tags[tag]
	if !known {
		return
	}
	isTag := func(other string) bool { return other == tag }
	left := t.targets[d]
	left.tags = slices.DeleteFunc(left.tags, isTag)
	t.targets[d] = left
	if len(left.tags) == 0 {
		delete(t.targets, d)
	}
	if chart := t.charts[tag]; chart != nil {
		version := chart.version.String()
		t.versionTags[version] = slices.DeleteFunc(t.versionTags[version], isTag)
		if len(t.versionTags[version]) == 0 {
			delete(t.versionTags, version)
		}
		t.countSince(chart, -1)
	}
	delete(t.tags, tag)
	delete(t.charts, tag)
	delete(t.files, tag)
	delete(t.unreadable, tag)
}

func (t *tagTable) countSince(chart *Chart, change int) {
	if chart.Record.VendoredFallback() {
		return
	}
	since := chart.since()
	t.since[since] += change
	if t.since[since] == 0 {
		delete(t.since, since)
	}
}

// chartsSince returns when the repository got its first chart, or the zero time. Later charts inherit that, so there are few times.
func (t *tagTable) chartsSince() time.Time {
	if len(t.since) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(slices.Collect(maps.Keys(t.since)), time.Time.Compare)
}

// tagsOf returns the tags that point at d, sorted.
func (t *tagTable) tagsOf(d digest.Digest) []string {
	return slices.Sorted(slices.Values(t.targets[d].tags))
}

func (t *tagTable) contents() *Contents {
	contents := newContents(t.tags, t.charts, t.files)
	contents.Unreadable = maps.Clone(t.unreadable)
	return contents
}

// contentsAt returns just those manifests that [Contents.Chart] chooses among for a version, and that of its tag, with all their tags.
func (t *tagTable) contentsAt(version string) *Contents {
	parsed, err := semver.NewVersion(version)
	if err != nil {
		return t.contents()
	}
	tags := map[string]digest.Digest{}
	charts := map[string]*Chart{}
	for _, versionTag := range append([]string{naming.Tag(version)}, t.versionTags[parsed.String()]...) {
		for _, tag := range t.targets[t.tags[versionTag]].tags {
			tags[tag] = t.tags[tag]
			charts[tag] = t.charts[tag]
		}
	}
	return newContents(tags, charts, nil)
}
