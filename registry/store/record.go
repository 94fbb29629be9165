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
