package view

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// Verdict answers "Will this chart install?".
type Verdict string

// A chart is Ready where atoll verify succeeds, and Incomplete where it fails.
const (
	Ready            Verdict = "ready"
	Incomplete       Verdict = "incomplete"
	Checking         Verdict = "checking" // its render has not ended
	Hidden           Verdict = "hidden"   // it needs something that the caller may not pull
	VendoredFallback Verdict = "standIn"  // a vendored copy, served by exact version only
)

// Chart is one version of a chart, in full.
type Chart struct {
	Name string `json:"name"`
	ChartVersion
	Description string        `json:"description"`
	Home        string        `json:"home,omitempty"`
	KubeVersion string        `json:"kubeVersion,omitempty"`
	Library     bool          `json:"library"`
	Upstream    string        `json:"upstream,omitempty"`
	Digest      digest.Digest `json:"digest"` // of the upstream's archive
	Provenance  bool          `json:"provenance"`
	Signed

	Verdict      Verdict            `json:"verdict"`
	Problems     []Problem          `json:"problems"`
	Dependencies []sync.NeededChart `json:"dependencies"`
	Images       []sync.NeededImage `json:"images"`
	NeededBy     Some[sync.Reason]  `json:"neededBy"`
	Restricted   bool               `json:"restricted,omitempty"` // the caller may not pull everything
	Rewritten    []Rewrite          `json:"rewritten"`
	Commands     []Command          `json:"commands"`

	// Readme is Markdown, as the chart's author wrote it.
	Readme    string `json:"readme"`
	ReadmeCut bool   `json:"readmeCut"`

	Versions Page[ChartVersion] `json:"versions"`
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
	all := contents.AllCharts()
	if len(all) == 0 {
		return nil, notFound("no chart is stored as %s; add it to charts in the config, or push or import it", name)
	}
	stored := contents.Chart(version)
	if version == "" {
		stored = all[max(0, slices.IndexFunc(all, stable))]
	} else if stored == nil {
		return nil, notFound("%s has no stored version %s; its newest is %s", name, version, all[0].Metadata.Version)
	}

	m := stored.Metadata
	c := &Chart{Name: name, ChartVersion: versionOf(stored), Description: m.Description, Home: webLink(m.Home), KubeVersion: m.KubeVersion,
		Library: m.Type == "library", Digest: stored.Archive, Provenance: stored.Provenance != "",
		Restricted: restricted(ctx), Commands: client.chartCommands(stored), Versions: pageOf(q, q.versions(all), versionOf)}
	if stored.Record.Chart != nil {
		c.Upstream = stored.Record.Chart.Repository
	}
	if c.NeededBy, err = v.reasons(ctx, name, stored.Manifest); err != nil {
		return nil, err
	}
	if c.Signed, err = v.signed(ctx, name, stored.Manifest.String(), stored.Manifest); err != nil {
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

func (v *Views) judge(ctx context.Context, c *Chart, stored *store.Chart) error {
	if stored.Record.VendoredFallback() {
		c.Verdict, c.Problems, c.Dependencies, c.Images = VendoredFallback, []Problem{}, []sync.NeededChart{}, []sync.NeededImage{}
		return nil
	}
	var visible func(string) bool
	if c.Restricted {
		visible = auth.RightsOf(ctx).MayPull
	}
	found, err := v.inspector.Inspect(ctx, stored, visible)
	if err != nil {
		return err
	}
	c.Problems, c.Dependencies, c.Images = v.reported(found.Failures, found.Warnings), found.Dependencies, found.Images
	for i := range c.Problems {
		c.Problems[i].NeededBy = nil // it is this chart
	}
	switch {
	case found.Hidden:
		c.Verdict = Hidden
	case len(found.Failures) > 0:
		c.Verdict = Incomplete
	case found.Pending:
		c.Verdict = Checking
	default:
		c.Verdict = Ready
	}
	return nil
}

// readArchive does without one that cannot be read, since the page is then needed most.
func (v *Views) readArchive(ctx context.Context, c *Chart, stored *store.Chart, client Client) {
	about, err := v.mirror.About(ctx, stored, client.Served)
	if err != nil && c.Verdict != Incomplete {
		c.Problems = append(c.Problems, problemOf(Warning, "archive", err))
	}
	c.Readme, c.ReadmeCut, c.Rewritten = about.Readme, about.ReadmeCut, []Rewrite{}
	for _, from := range slices.Sorted(maps.Keys(about.Rewritten)) {
		c.Rewritten = append(c.Rewritten, Rewrite{From: from, To: about.Rewritten[from]})
	}
}
