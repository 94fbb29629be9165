package view

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// Chart is one version of a chart, in full.
type Chart struct {
	Name string `json:"name"`
	ChartVersion
	Description string        `json:"description"`
	Home        string        `json:"home,omitempty"` // left out unless it is an HTTP or HTTPS URL
	KubeVersion string        `json:"kubeVersion,omitempty"`
	Library     bool          `json:"library"`
	Upstream    string        `json:"upstream,omitempty"` // the repository that it was mirrored from
	Digest      digest.Digest `json:"digest"`             // of the upstream's archive
	Provenance  bool          `json:"provenance"`         // its .prov file is stored
	Signed
	Why

	Verdict Verdict `json:"verdict"`
	// Since is the value of the parameter since with which to ask again while it is [Checking].
	Since time.Time `json:"since"`

	Problems     []Problem          `json:"problems"`
	Dependencies []sync.NeededChart `json:"dependencies"`
	Images       []sync.NeededImage `json:"images"`
	Rewritten    []Rewrite          `json:"rewritten"` // for the address in use
	Commands     []Command          `json:"commands"`

	// Readme is Markdown, as the chart's author wrote it.
	Readme    string `json:"readme"`
	ReadmeCut bool   `json:"readmeCut"` // Readme is only the start of it

	Versions         Page[ChartVersion] `json:"versions"`
	WithheldVersions []WithheldVersion  `json:"withheldVersions"`
}

// Rewrite is a dependency's repository, at the upstream and as it is served.
type Rewrite struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Chart describes a version, or else the one that Helm would take. q pages and searches the versions.
func (v *Views) Chart(ctx context.Context, client Client, name, version string, q Query) (*Chart, error) {
	contents, err := v.store.Contents(ctx, name)
	if err != nil {
		return nil, err
	}
	withheld, err := v.withheldVersions(ctx, name)
	if err != nil {
		return nil, err
	}
	all := contents.AllCharts()
	stored := contents.Chart(version)
	if version == "" && len(all) > 0 {
		stored = all[max(0, slices.IndexFunc(all, stable))]
	}
	if stored == nil {
		return nil, errNoVersion(name, version, all, withheld)
	}

	c := &Chart{
		Name:             name,
		ChartVersion:     versionOf(stored),
		Description:      stored.Metadata.Description,
		Home:             webLink(stored.Metadata.Home),
		KubeVersion:      stored.Metadata.KubeVersion,
		Library:          stored.Metadata.Type == "library",
		Digest:           stored.Archive,
		Provenance:       stored.Provenance != "",
		Since:            q.since,
		Commands:         client.chartCommands(stored, v.needsLogin(name)),
		Versions:         pageOf(q, q.versions(all), versionOf),
		WithheldVersions: withheld,
	}
	if stored.Record.Chart != nil {
		c.Upstream = stored.Record.Chart.Repository
	}
	c.Why, err = v.why(ctx, name, stored.Manifest)
	if err != nil {
		return nil, err
	}
	c.Signed, err = v.signed(ctx, name, stored.Manifest.String(), stored.Manifest)
	if err != nil {
		return nil, err
	}
	if err := v.judge(ctx, c, stored); err != nil {
		return nil, err
	}
	v.readArchive(ctx, c, stored, client)
	return c, ctx.Err()
}

func stable(c *store.Chart) bool {
	release, _, _ := strings.Cut(c.Metadata.Version, "+")
	return !strings.Contains(release, "-")
}

// webLink returns text if a browser would only follow it, and else "".
func webLink(text string) string {
	if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return ""
	}
	return text
}

// readArchive does without one that cannot be read, since the page is then needed most.
func (v *Views) readArchive(ctx context.Context, c *Chart, stored *store.Chart, client Client) {
	about, err := v.mirror.About(ctx, stored, client.Served)
	if err != nil && c.Verdict != Incomplete {
		c.Problems = append(c.Problems, problemOf(Warning, "archive", err))
	}
	c.Readme = about.Readme
	c.ReadmeCut = about.ReadmeCut
	c.Rewritten = []Rewrite{}
	for _, from := range slices.Sorted(maps.Keys(about.Rewritten)) {
		c.Rewritten = append(c.Rewritten, Rewrite{From: from, To: about.Rewritten[from]})
	}
}
