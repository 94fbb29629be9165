package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// Inspection is what [Verify] finds of one stored chart, part by part. Its lists are never nil.
type Inspection struct {
	// Pending means that the chart's render has not ended, so its images are not known yet.
	Pending bool

	Dependencies       []NeededChart
	Images             []NeededImage
	Failures, Warnings []Problem
}

// Presence says whether the store has a part of a chart.
type Presence string

// Only a part that is Missing can keep a chart from installing.
const (
	Present  Presence = "present"
	Missing  Presence = "missing"
	Skipped  Presence = "skipped"  // absent, as skipImages asks
	Unneeded Presence = "unneeded" // absent, and the chart's values do not turn it on
)

// NeededChart is a dependency. One that is needed twice lists its own only the first time.
type NeededChart struct {
	Name         string        `json:"name"`
	Version      string        `json:"version"` // may be a range if it is missing
	Stored       string        `json:"stored"`
	State        Presence      `json:"state"`
	StandIn      bool          `json:"standIn,omitempty"`
	Dependencies []NeededChart `json:"dependencies,omitempty"`
}

// NeededImage is an image of a chart. Stored, Digest and Size are set if it is present.
type NeededImage struct {
	mirror.FoundImage
	State  Presence      `json:"state"`
	Stored string        `json:"stored,omitempty"`
	Digest digest.Digest `json:"digest,omitempty"`
	Size   int64         `json:"size,omitempty"`
}

// Inspector verifies single charts as often as a person cares to look. Unlike [Verify]
// it trusts the store's caches, and remembers renders. It is safe for concurrent use.
type Inspector struct {
	mirror  *mirror.Mirror
	renders *renders
}

// NewInspector returns an Inspector of m's store, with the values of m's config.
func NewInspector(m *mirror.Mirror) *Inspector { return &Inspector{mirror: m, renders: newRenders(m)} }

// Inspect opens no connection and writes nothing.
func (i *Inspector) Inspect(ctx context.Context, c *store.Chart) (*Inspection, error) {
	in := inspection{walk: newWalk(i.mirror, mirror.Local, nil, nil), renders: i.renders,
		result: &Inspection{Dependencies: []NeededChart{}, Images: []NeededImage{}}}
	err := in.aimAt(ctx, Target{Chart: in.cfg.Addresses[0].String() + "/" + c.Repo, Versions: c.Metadata.Version})
	if err == nil {
		in.run(ctx, c.Metadata.Version)
	}
	report, finishErr := in.finish(ctx)
	in.result.Failures, in.result.Warnings = report.Failures, report.Warnings
	return in.result, cmp.Or(err, finishErr)
}

type inspection struct {
	*walk
	renders *renders
	result  *Inspection
}

// run leaves all but the images to the walk, which would render the chart anew each time.
func (in inspection) run(ctx context.Context, version string) {
	policies := make([]config.ImagePolicy, len(in.entries))
	for i, e := range in.entries {
		policies[i], e.Images = e.Images, config.ImagesNone
	}
	in.charts(ctx)
	root, err := in.loadChart(ctx, mirror.ChartRef{ChartName: in.entries[0].name, Version: version})
	if err != nil {
		return // the walk has reported it
	}
	f, _ := in.family(ctx, root, allNeeds)
	promised, _ := in.session.CheckServed(ctx, root)
	in.result.Dependencies = in.tree(ctx, root, map[*mirror.Chart]bool{root: true})
	for i, e := range in.entries {
		if e.Images = policies[i]; e.byRecord && len(promised) > 0 && in.importOf(ctx, root.Ref) != nil {
			in.recorded(ctx, root, promised)
		} else {
			in.rendered(ctx, root, e, f.unvendored(root), promised)
		}
	}
}

func (in inspection) tree(ctx context.Context, parent *mirror.Chart, seen map[*mirror.Chart]bool) []NeededChart {
	nodes := []NeededChart{}
	for _, need := range parent.Needs {
		node := NeededChart{Name: need.Name, Version: cmp.Or(need.Version, need.Constraint, "*"), Stored: need.Stored(), State: Missing}
		if chart, err := in.dependency(ctx, parent, need); err == nil {
			node.Version, node.State, node.StandIn = chart.Ref.Version, Present, chart.StandInFrom != ""
			if !seen[chart] && len(seen) < maxFamily {
				seen[chart] = true
				node.Dependencies = in.tree(ctx, chart, seen)
			}
		}
		if !slices.ContainsFunc(nodes, func(n NeededChart) bool { return n.Stored == node.Stored && n.Version == node.Version }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (in inspection) recorded(ctx context.Context, root *mirror.Chart, promised []store.NeededImage) {
	for _, n := range promised {
		image, err := in.look(ctx, root, mirror.FoundImage{Image: n.Image, Kind: mirror.Kind(n.Kind), From: n.From})
		if errs := in.recordedImages(ctx, root, []store.NeededImage{n}); len(errs) > 0 {
			in.fail(chartSubject(root.Ref), errs[0])
		} else if err != nil {
			image.State = Present // under the exporter's address
		}
		in.list(image)
	}
}

func (in inspection) rendered(ctx context.Context, root *mirror.Chart, e *entry, subcharts []*mirror.Chart, promised []store.NeededImage) {
	subject := chartSubject(root.Ref)
	found, err := in.renders.get(ctx, root, e, subcharts)
	if errors.Is(err, errRendering) {
		in.result.Pending = true
	} else if err != nil {
		in.fail(subject, err, e.neededBy)
	}
	in.warn(subject, found.Warnings...)
	for _, found := range found.Images {
		image, err := in.look(ctx, root, found)
		ref, invalid := in.upstreamImage(found.Image)
		switch excuse := e.excuses(ref, found.Kind); {
		case err == nil:
		case invalid == nil && excuse != "":
			image.State = excuse
		case essential(ref, found.Kind, promised):
			in.fail(subject, in.missingImage(found, err), e.neededBy)
		default:
			in.warn(subject, in.missingImage(found, err).Error())
		}
		in.list(image)
	}
}

func (in inspection) look(ctx context.Context, root *mirror.Chart, found mirror.FoundImage) (NeededImage, error) {
	needed := NeededImage{FoundImage: found, State: Missing}
	ref, err := in.upstreamImage(found.Image)
	if err != nil {
		return needed, err
	}
	image, err := in.takeImage(ctx, ref, root.Ref.Repo.Host(), chartSubject(root.Ref))
	if err == nil {
		needed.State, needed.Stored, needed.Digest, needed.Size = Present, in.cfg.RepositoryOf(ref), image.Digest, image.Size
	}
	return needed, err
}

// list adds an image once. Where entries of the config differ, one that misses it decides.
func (in inspection) list(image NeededImage) {
	i := slices.IndexFunc(in.result.Images, func(n NeededImage) bool { return n.Image == image.Image })
	if i < 0 {
		in.result.Images = append(in.result.Images, image)
	} else if image.State == Missing {
		in.result.Images[i] = image
	}
}
