package view

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// shownTags is how many tags a list tells of each image.
const shownTags = 4

// ChartSummary is a repository of charts, described by the newest version that a search found.
type ChartSummary struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Versions    int    `json:"versions"`
	ChartVersion
}

// ChartVersion is one version of a chart.
type ChartVersion struct {
	Version    string       `json:"version"`
	AppVersion string       `json:"appVersion"`
	Deprecated bool         `json:"deprecated"`
	Origin     store.Origin `json:"origin"`
	Stored     time.Time    `json:"storedAt,omitzero"`
}

func versionOf(c *store.Chart) ChartVersion {
	m := c.Metadata
	return ChartVersion{Version: m.Version, AppVersion: m.AppVersion, Deprecated: m.Deprecated, Origin: c.Record.Origin, Stored: c.Record.Stored}
}

func summaryOf(r store.Repository) ChartSummary {
	newest := r.Charts[0]
	return ChartSummary{Name: r.Name, Description: newest.Metadata.Description, Versions: len(r.Charts), ChartVersion: versionOf(newest)}
}

// Charts lists the repositories of charts by name. It searches names, descriptions, keywords and versions.
func (v *Views) Charts(ctx context.Context, q Query) (Page[ChartSummary], error) {
	repos, err := v.repositories(ctx)
	if err != nil {
		return Page[ChartSummary]{}, err
	}
	var found []store.Repository
	for _, r := range filter(repos, holdsCharts) {
		about := r.Charts[0].Metadata
		rest := q.byParts().without(r.Name, about.Description).without(about.Keywords...)
		if r.Contents = (&store.Contents{Charts: rest.versions(r.Charts)}); holdsCharts(r) {
			found = append(found, r)
		}
	}
	return pageOf(q, found, summaryOf), nil
}

func (q Query) versions(charts []*store.Chart) []*store.Chart {
	return filter(charts, func(c *store.Chart) bool { return q.matches(c.Metadata.Version) })
}

// ImageSummary is a repository of images or other artifacts, with the tags that a search found.
type ImageSummary struct {
	Name string       `json:"name"`
	Tags Some[string] `json:"tags"`
}

// Images lists the other repositories by name. It searches names, tags, and the digests of tags.
func (v *Views) Images(ctx context.Context, q Query) (Page[ImageSummary], error) {
	repos, err := v.repositories(ctx)
	if err != nil {
		return Page[ImageSummary]{}, err
	}
	var found []ImageSummary
	for _, r := range filter(repos, holdsImages) {
		rest := q.byParts().without(r.Name)
		if tags := rest.tags(r.Contents); len(tags) > 0 || len(rest.words) == 0 {
			found = append(found, ImageSummary{Name: r.Name, Tags: Some[string]{Items: tags}})
		}
	}
	return pageOf(q, found, func(image ImageSummary) ImageSummary {
		return ImageSummary{Name: image.Name, Tags: someOf(newestFirst(image.Tags.Items), shownTags)}
	}), nil
}

// byDigest reports whether the search is for a digest. Only then does one count, since nearly all hold "1" or "a".
func (q Query) byDigest() bool {
	return slices.ContainsFunc(q.words, func(word string) bool { return strings.HasPrefix(word, "sha256") })
}

// tags returns those that match, less the signatures'.
func (q Query) tags(contents *store.Contents) []string {
	byDigest := q.byDigest()
	return filter(contents.ListedTags, func(tag string) bool {
		return !naming.AttachmentTag(tag) && (q.matches(tag) || byDigest && q.matches(tag, contents.Tags[tag].String()))
	})
}

func newestFirst(tags []string) []string {
	config.SortTags(tags)
	return tags
}
