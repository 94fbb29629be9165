package view

import (
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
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
	Versions    int    `json:"versions"` // how many match the search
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

// Charts lists the repositories of charts by name. It searches names, descriptions, keywords, versions and digests.
func (v *Views) Charts(ctx context.Context, q Query) (Page[ChartSummary], error) {
	repos, err := v.repositories(ctx)
	if err != nil {
		return Page[ChartSummary]{}, err
	}
	repos = filter(repos, holdsCharts)
	search := parsePasted(q.text)
	named := search.named(v.cfg, repos, true)
	var found []store.Repository
	for _, r := range repos {
		about := r.Charts[0].Metadata
		charts := q.byParts().without(r.Name, about.Description).without(about.Keywords...).versions(r.Charts)
		if len(charts) == 0 {
			charts = search.versions(r, named[r.Name])
		}
		if len(charts) > 0 {
			found = append(found, store.Repository{Name: r.Name, Contents: &store.Contents{Charts: charts}})
		}
	}
	return pageOf(q, found, summaryOf), nil
}

// versions returns those that have a digest of the search. Failing that, where it has references to
// the chart, they are the versions that it spells, or else all.
func (p pasted) versions(repo store.Repository, references []reference) []*store.Chart {
	charts := filter(repo.Charts, func(c *store.Chart) bool {
		return len(p.digests) > 0 && slices.ContainsFunc(append(c.Record.Variants(), c.Manifest, c.Archive), p.hasDigest)
	})
	if len(charts) > 0 || len(references) == 0 {
		return charts
	}
	spelled := slices.Clone(p.words)
	for _, ref := range references {
		spelled = append(spelled, naming.Version(ref.tag))
	}
	charts = filter(repo.Charts, func(c *store.Chart) bool { return slices.Contains(spelled, c.Metadata.Version) })
	if len(charts) == 0 {
		return repo.Charts
	}
	return charts
}

func (q Query) versions(charts []*store.Chart) []*store.Chart {
	return filter(charts, func(c *store.Chart) bool { return q.matches(c.Metadata.Version) })
}

// ImageSummary is a repository of images or other artifacts, with the tags that a search found.
type ImageSummary struct {
	Name string       `json:"name"`
	Tags Some[string] `json:"tags"`

	// Matches are the first images that the search names exactly. Lacks is a tag or a digest that it names, and that is not stored.
	Matches []Match `json:"matches,omitempty"`
	Lacks   string  `json:"lacks,omitempty"`
}

// Images lists the repositories of images by name. It searches names and tags, and the digests of images and their parts.
func (v *Views) Images(ctx context.Context, q Query) (page Page[ImageSummary], err error) {
	repos, err := v.repositories(ctx)
	if err != nil {
		return page, err
	}
	search := parsePasted(q.text)
	named := search.named(v.cfg, repos, false)
	byDigest, err := v.findDigests(ctx, repos, search, named)
	if err != nil {
		return page, err
	}
	var found []ImageSummary
	for _, r := range repos {
		if image, ok := q.searchImages(r, byDigest[r.Name], named[r.Name]); ok {
			found = append(found, image)
		}
	}
	page = pageOf(q, found, same)
	for i, image := range page.Items {
		page.Items[i].Tags = someOf(slices.Compact(newestFirst(image.Tags.Items)), shownTags)
		page.Items[i].Matches, err = v.explain(ctx, image.Name, image.Matches)
		if err != nil {
			return page, err
		}
	}
	return page, nil
}

// searchImages returns all that a search finds in one repository. byDigest is what has one of its digests.
func (q Query) searchImages(r store.Repository, byDigest []Match, references []reference) (image ImageSummary, found bool) {
	tags, holdsImages := control.ImageTags(r.Contents)
	image = ImageSummary{Name: r.Name, Matches: byDigest}
	var lacks string
	if holdsImages && len(byDigest) == 0 {
		image.Matches, lacks = findTags(r, references)
		image.Matches = filter(image.Matches, func(m Match) bool { return slices.Contains(tags, m.Tag.Tag) })
	}
	rest := q.byParts().without(r.Name)
	image.Tags.Items = filter(tags, func(tag string) bool { return rest.matches(tag) })
	for _, match := range image.Matches {
		if match.Tag.Tag != "" {
			image.Tags.Items = append(image.Tags.Items, match.Tag.Tag)
		}
	}
	switch {
	case len(image.Matches)+len(image.Tags.Items) > 0:
		return image, true
	case lacks != "":
		image.Lacks = lacks
	default:
		image.Tags.Items = tags
	}
	return image, holdsImages && (len(rest.words) == 0 || len(references) > 0)
}

func newestFirst(tags []string) []string {
	config.SortTags(tags)
	return tags
}
