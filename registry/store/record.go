package store

import (
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// Origin says how a manifest came into a repository.
type Origin string

// The origins, weakest first. Content that arrives in two ways keeps the stronger.
const (
	// PulledThrough content was fetched for a client, and may still lack parts.
	PulledThrough Origin = "demanded"
	Synced        Origin = "synced"
	// Imported content came from a file, and has no upstream to be had from again.
	Imported Origin = "imported"
	Pushed   Origin = "pushed"
)

func (o Origin) strength() int {
	return slices.Index([]Origin{PulledThrough, Synced, Imported, Pushed}, o)
}

// Mirrored reports whether the content can be fetched again from its upstream.
func (o Origin) Mirrored() bool { return o == PulledThrough || o == Synced }

// Record is what Atoll knows of a manifest beyond its bytes. A manifest with no stored
// record, such as one that the stock registry took, counts as pushed. Records are
// shared between readers, so replace their maps and slices instead of changing them.
type Record struct {
	Origin Origin    `json:"origin"`
	Stored time.Time `json:"stored,omitzero"`
	// Since is when a chart's repository got its first, if that was earlier. It outlasts that chart.
	Since time.Time `json:"since,omitzero"`
	// Partial means that the manifest was stored without some of its layers or children,
	// as under a platform filter, so their absence is no damage.
	Partial bool `json:"partial,omitempty"`
	Findings
	Chart *ChartRecord `json:"chart,omitempty"`
	File  *FileRecord  `json:"file,omitempty"`
}

// Findings are what the last sync of a manifest could not get from its upstream.
type Findings struct {
	// Absent holds the children that the upstream lacks or forbids.
	Absent []digest.Digest `json:"absent,omitempty"`
	// Warnings tell of signatures and other referrers that could not be fetched.
	Warnings []*problem.Error `json:"warnings,omitempty"`
}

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

// VendoredFallback reports whether the chart was taken from a parent's charts/ folder.
func (r Record) VendoredFallback() bool { return r.Chart != nil && r.Chart.VendoredIn != "" }

// Provisional reports whether the upstream may yet give a better manifest for the chart's
// version: its own for a vendored fallback, or one with the provenance that it awaits.
func (r Record) Provisional() bool {
	return r.VendoredFallback() || r.Chart != nil && r.Chart.AwaitsProvenance
}

// FromUpstream reports whether the manifest is a chart that some Atoll took from an upstream.
func (r Record) FromUpstream() bool { return r.Chart != nil && r.Chart.Repository != "" }

// Rewritten reports whether clients get a variant of the chart, with its dependencies at Atoll.
func (r Record) Rewritten() bool { return r.FromUpstream() && len(r.Chart.Dependencies) > 0 }

// Style returns how cfg has the chart v of repo rewritten.
func (r Record) Style(cfg *config.Config, repo string, v config.ChartVersion) config.Style {
	if r.Chart == nil {
		return cfg.RewriteOf(repo, v, "")
	}
	return cfg.RewriteOf(repo, v, r.Chart.Rewrite)
}

// Variants returns the manifests that are served in place of a chart, sorted.
func (r Record) Variants() []digest.Digest {
	if r.Chart == nil {
		return nil
	}
	return slices.Sorted(maps.Values(r.Chart.Variants))
}

// Needs returns what is recorded of a chart's images.
func (r Record) Needs() Needs {
	if r.Chart == nil {
		return Needs{}
	}
	return r.Chart.Needs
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
