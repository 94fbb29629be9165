package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// Inspection is what [Verify] finds of one stored chart, part by part. Its lists are never nil.
type Inspection struct {
	// Pending means that the chart's render has not ended, so its images are not known yet.
	Pending bool
	// Hidden means that it needs a repository of which the caller may not know. All else is then empty.
	Hidden bool

	Dependencies       []NeededChart
	Images             []NeededImage
	Failures, Warnings []report.Problem
}

// Presence says whether the store has a part of a chart.
type Presence string

// Only a part that is Missing can keep a chart from installing.
const (
	Present  Presence = "present"
	Missing  Presence = "missing"
	Skipped  Presence = Presence(store.Skipped)  // by skipImages, or a platform by the config's platforms
	Unneeded Presence = Presence(store.Unneeded) // the values do not turn it on
)

// NeededChart is a dependency. One that is needed twice lists its own only the first time.
type NeededChart struct {
	Name             string        `json:"name"`
	Version          string        `json:"version"` // may be a range if it is missing
	Stored           string        `json:"stored"`
	State            Presence      `json:"state"`
	VendoredFallback bool          `json:"standIn,omitempty"`
	Dependencies     []NeededChart `json:"dependencies,omitempty"`
}

// NeededImage is an image of a chart. Stored, Digest and Size are set if it is present.
type NeededImage struct {
	mirror.FoundImage
	State  Presence      `json:"state"`
	Stored string        `json:"stored,omitempty"`
	Digest digest.Digest `json:"digest,omitempty"`
	Size   int64         `json:"size,omitempty"`
}

// Inspector verifies single charts, cheaply enough to do so for each view of a page. Unlike [Verify] it trusts the
// store's caches, and remembers renders. It is safe for concurrent use.
type Inspector struct {
	archives *mirror.Archives
	renders  *renders
}

// NewInspector returns an Inspector of a's store, with the values of a's config.
func NewInspector(a *mirror.Archives) *Inspector {
	return &Inspector{archives: a, renders: newRenders(a)}
}

// Inspect verifies one stored chart. It opens no connection and writes nothing. It reveals only the repositories
// that visible accepts, or all if visible is nil.
func (i *Inspector) Inspect(ctx context.Context, c *store.Chart, visible func(repo string) bool) (*Inspection, error) {
	planner := selection.NewPlanner(i.archives)
	planner.Renderer = i.renders.get
	target := Target{
		Chart:       i.archives.Config().Addresses[0].String() + "/" + c.Repo,
		Versions:    c.Metadata.Version,
		skipSources: true,
	}
	_, roots, err := rootsOf(ctx, planner, target)
	if err != nil {
		return nil, err
	}
	result := &Inspection{Dependencies: []NeededChart{}, Images: []NeededImage{}}
	for _, root := range roots {
		if errors.Is(root.Unknown, errRendering) {
			result.Pending = true
			root.Unknown = nil
		}
		root.Needs.Warnings = unlessRehearsed(root.Needs.Warnings, c.Record)
	}
	filter := i.archives.ImageFilter()
	filter.Excused = true
	g, gaps, err := planner.Prove(ctx, roots, filter)
	if err != nil {
		return nil, err
	}
	if visible != nil && i.needsHidden(ctx, g, visible) {
		return &Inspection{Hidden: true, Dependencies: result.Dependencies, Images: result.Images}, nil
	}
	notes := report.NewCollector(nil)
	for _, gap := range gaps {
		notes.Gap(gap, selection.Explain(gap))
	}
	result.Failures = notes.Report().Failures
	result.Warnings = notes.Report().Warnings
	for _, root := range roots {
		for _, e := range root.Images {
			if visible == nil || visible(e.Repo) {
				result.list(neededImage(e))
			}
		}
	}
	if n := roots[0].To; n != nil {
		result.Dependencies = dependencyTree(n, map[*graph.Node]bool{n: true})
	}
	return result, nil
}

// unlessRehearsed drops the warning about an operator if the chart's last sync, here or at its exporter, did not
// give it. That sync has read the recordings, and this caller has not.
func unlessRehearsed(warnings []*problem.Error, chart store.Record) []*problem.Error {
	if synced := chart.Needs(); !synced.Rendered || slices.ContainsFunc(synced.Warnings, selection.IsUnrecorded) {
		return warnings
	}
	return slices.DeleteFunc(slices.Clone(warnings), selection.IsUnrecorded)
}

func dependencyTree(parent *graph.Node, seen map[*graph.Node]bool) []NeededChart {
	charts := []NeededChart{}
	for _, e := range parent.Edges {
		if e.Kind != graph.Dependency {
			continue
		}
		chart := NeededChart{Name: e.Dependency.Name, Version: e.Version, Stored: e.Repo, State: Missing}
		if e.To != nil && e.Fault() == nil {
			chart.Version = e.To.Version
			chart.State = Present
			chart.VendoredFallback = e.To.Record.VendoredFallback()
		}
		if e.To != nil && !seen[e.To] {
			seen[e.To] = true
			chart.Dependencies = dependencyTree(e.To, seen)
		}
		charts = append(charts, chart)
	}
	return charts
}

func neededImage(e *graph.Edge) NeededImage {
	found := asFound(e.Image)
	if !e.Complete() {
		return NeededImage{FoundImage: found, State: cmp.Or(Presence(e.Image.Excuse), Missing)}
	}
	return NeededImage{FoundImage: found, State: Present, Stored: e.Repo, Digest: e.To.Digest, Size: e.To.TotalSize()}
}

// list adds an image once. Where entries of the config differ, one that misses it decides.
func (in *Inspection) list(image NeededImage) {
	i := slices.IndexFunc(in.Images, func(n NeededImage) bool { return n.Image == image.Image })
	if i < 0 {
		in.Images = append(in.Images, image)
	} else if image.State == Missing {
		in.Images[i] = image
	}
}
