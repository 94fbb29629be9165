package store

import (
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
)

// ChartRecord says where a chart came from and what it needs.
type ChartRecord struct {
	// Repository is "" for a chart that has no upstream. Such a chart is never rewritten.
	Repository string    `json:"repository"`
	Created    time.Time `json:"created,omitzero"`
	// URL is where a classic repository had the archive, less any login and query.
	URL string `json:"url,omitempty"`
	// Query is a hash of that query.
	Query string `json:"query,omitempty"`
	// VendoredIn names the parent whose charts/ folder it was taken from, if its upstream did not give it.
	VendoredIn string `json:"standInFrom,omitempty"`
	// AwaitsProvenance means that the upstream failed when it was asked for the .prov file.
	AwaitsProvenance bool `json:"awaitsProvenance,omitempty"`
	// Rewrite is the style that an entry last gave the chart, or "" if that left it to the top-level key.
	Rewrite config.Style `json:"rewrite,omitempty"`
	// Pinned means that an entry names this very manifest by its digest.
	Pinned bool `json:"pinned,omitempty"`
	// VersionTags are its tags that are no full versions, such as 2.8, and were fetched as versions.
	VersionTags []string `json:"versionTags,omitempty"`

	// Dependencies are the remote ones, at every depth of the archive.
	Dependencies []Dependency `json:"dependencies,omitempty"`
	Needs

	// Aliases holds the URL that each "@name" or "alias:name" stood for.
	Aliases map[string]string `json:"aliases,omitempty"`
	// Variants holds the rewritten manifest that is served for each rewrite target.
	Variants map[string]digest.Digest `json:"copies,omitempty"`
}

// Dependency is a chart that another one needs.
type Dependency struct {
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Version    string `json:"version"` // a range, if the chart was stored without it
	Stored     string `json:"stored"`  // its repository at Atoll
	// Missing means that its upstream did not give it, and that the chart installs without it.
	Missing bool `json:"missing,omitempty"`
}

// withChart returns the record once news of its chart is added. What news leaves empty stays.
func (r Record) withChart(news ChartRecord) Record {
	var next ChartRecord
	if r.Chart != nil {
		next = *r.Chart
	}
	// A push notes its time, so a chart with none may be a mirrored one that has lost its record.
	knownByteForByte := !r.Origin.Mirrored() && !r.FromUpstream() && !r.Stored.IsZero()
	if news.Repository != "" && !knownByteForByte {
		next.Repository = news.Repository
		next.Created = news.Created
		if news.URL != "" {
			next.URL = news.URL
			next.Query = news.Query
		}
		next.VendoredIn = news.VendoredIn
		next.AwaitsProvenance = news.AwaitsProvenance
		// An older bundle, or another exporter's, must not change the digest that clients have pinned.
		if r.Origin != Imported || news.Rewrite != "" {
			next.Rewrite = news.Rewrite
			next.Pinned = news.Pinned
		}
	}
	next.VersionTags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.VersionTags, news.VersionTags))))
	if news.Dependencies != nil {
		next.Dependencies = news.Dependencies
	}
	if next.Variants == nil && news.Aliases != nil { // variants were made with the ones that they had
		next.Aliases = news.Aliases
	}
	if len(news.Variants) > 0 {
		variants := maps.Clone(news.Variants)
		maps.Copy(variants, next.Variants)
		next.Variants = variants
	}
	switch {
	case !news.Known():
	case r.Origin == Imported:
		next.Needs = next.Add(news.Needs)
	default:
		next.Needs = news.Replacing(next.Needs)
	}
	r.Chart = &next
	return r
}
