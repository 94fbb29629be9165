// Package selection turns what is wanted into the roots of the graph: the config's entries,
// its lock, what was imported, and the charts that nothing selects.
package selection

import (
	"context"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Selection is what a config asks for.
type Selection struct {
	Charts []*Entry
	Images []config.Image
	Lock   *Lock // nil if there is none
	// Withheld counts as offered, beside what is stored.
	Withheld Withheld
}

// Of returns the selection of cfg under the lock at lockFile, if that is not "".
func Of(cfg *config.Config, lockFile string) (Selection, error) {
	sel := Selection{Images: cfg.Images}
	for _, chart := range cfg.Charts {
		sel.Charts = append(sel.Charts, &Entry{Chart: chart, Ref: cfg.Names().Chart(chart.Repo, chart.Name), By: chart.Position.String()})
	}
	var err error
	sel.Lock, err = ReadLock(lockFile)
	return sel, err
}

// Empty reports whether nothing is asked for.
func (sel Selection) Empty() bool { return len(sel.Charts)+len(sel.Images) == 0 && sel.Lock == nil }

// Entry is a chart that is wanted for its own sake, and so with its images.
type Entry struct {
	config.Chart
	Ref naming.Chart
	By  string
	// Own is the archive of the user's own chart, which is not stored.
	Own []byte
	// ByRecord lets an imported chart's record say what images it needs, in place of a render.
	ByRecord bool
}

// Defaults returns the entry of a chart that nothing selects.
func Defaults(cfg *config.Config) *Entry {
	return &Entry{Chart: config.Chart{KubeVersion: cfg.KubeVersion, Images: config.ImagesNeeded}}
}

// Rendering returns what decides the entry's images, besides the chart.
func (e *Entry) Rendering() mirror.Rendering {
	return mirror.Rendering{Values: e.Values, KubeVersion: e.KubeVersion, Namespace: e.Namespace, Release: e.Release}
}

// Renderer finds the images of a chart whose dependencies have been walked.
type Renderer func(context.Context, *graph.Node, mirror.Rendering) (mirror.Discovery, error)

// Needs returns the images that the chart n needs as e renders it, with e's excuses.
func (e *Entry) Needs(ctx context.Context, a *mirror.Archives, render Renderer, n *graph.Node) (store.Needs, error) {
	needs := store.Needs{Warnings: a.Warnings(ctx, n), NoImages: e.Images == config.ImagesNone}
	if needs.NoImages {
		return needs, nil
	}
	found, err := render(ctx, n, e.Rendering())
	if err != nil {
		return needs, err
	}
	needs.Rendered = true
	for _, warning := range found.Warnings {
		needs.Warnings = append(needs.Warnings, problem.New("", "%s", warning))
	}
	for _, image := range found.Images {
		need := e.need(a.Config(), image)
		need.OtherPlatform = onOtherPlatform(a.Config(), n.Record, need)
		needs.Images = append(needs.Images, need)
	}
	return needs, nil
}

func (e *Entry) need(cfg *config.Config, found mirror.FoundImage) store.NeededImage {
	need := store.NeededImage{Image: found.Image, Kind: string(found.Kind), From: found.From, Test: found.Test, OnlyOn: found.OnlyOn, Screened: true}
	ref, err := cfg.Names().Rendered(found.Image)
	if err == nil {
		need.Image = ref.String()
		need.Local = cfg.IsAddress(ref.Host)
	}
	switch {
	case found.Kind == mirror.KindOptional && e.Images != config.ImagesAll:
		need.Excuse = store.Unneeded
	case err == nil && e.Skips(ref):
		need.Excuse = store.Skipped
	}
	return need
}

// onOtherPlatform reports whether no wanted platform runs the pods of a chart's image. If the config
// names none, an imported chart goes by its exporter's, for as long as the pods ask for the same nodes.
func onOtherPlatform(cfg *config.Config, chart store.Record, image store.NeededImage) bool {
	if len(cfg.Platforms) > 0 || chart.Origin != store.Imported {
		return image.OnlyOn.Excludes(cfg.Platforms)
	}
	recorded := chart.Needs().Image(image.Image)
	return recorded.OtherPlatform && slices.Equal(recorded.OnlyOn.Union(image.OnlyOn), recorded.OnlyOn)
}

// wantedHere returns the images that an exporter did without as another platform's, and that cfg's platforms run.
func wantedHere(cfg *config.Config, recorded store.Needs) (images []store.NeededImage) {
	if len(cfg.Platforms) == 0 {
		return nil
	}
	for _, image := range recorded.Images {
		if image.OtherPlatform && image.Gap != nil && !image.OnlyOn.Excludes(cfg.Platforms) {
			image.OtherPlatform = false
			images = append(images, image)
		}
	}
	return images
}

// Union returns what several renders of one chart need together, less the images that none
// turns on. An image that one of them needs is not excused by another.
func Union(all ...store.Needs) (sum store.Needs) {
	for _, needs := range all {
		sum.Rendered = sum.Rendered || needs.Rendered
		sum.NoImages = sum.NoImages || needs.NoImages
		for _, warning := range needs.Warnings {
			if !slices.ContainsFunc(sum.Warnings, func(w *problem.Error) bool { return w.Error() == warning.Error() }) {
				sum.Warnings = append(sum.Warnings, warning)
			}
		}
		for _, image := range needs.Images {
			i := slices.IndexFunc(sum.Images, func(other store.NeededImage) bool { return other.Image == image.Image })
			switch {
			case image.Excuse == store.Unneeded:
			case i < 0:
				sum.Images = append(sum.Images, image)
			default:
				sum.Images[i] = stronger(sum.Images[i], image)
			}
		}
	}
	return sum
}

// stronger returns what two needs of one image add up to.
func stronger(first, second store.NeededImage) store.NeededImage {
	switch {
	case second.Excuse != "":
		return first
	case first.Excuse != "", second.Essential() && !first.Essential():
		return second
	case second.OtherPlatform && first.OtherPlatform:
		first.OnlyOn = first.OnlyOn.Union(second.OnlyOn)
		return first
	case second.OtherPlatform && !first.Essential():
		return second
	default:
		return first
	}
}

// withRemedy adds what a person can do about an image that a chart names and that cannot be had.
func withRemedy(p *problem.Error) *problem.Error {
	remedy := "fix the chart's values or add it to skipImages"
	switch {
	case p.Kind == problem.Full, p.Kind == problem.Unavailable, p.Kind == problem.ForeignLayer:
		return p
	case p.Kind == problem.NotLocked:
		return p.Fix("%s, or add it to skipImages", p.Remedy)
	case store.Lost(p):
		remedy = "sync the chart with these values, or add it to skipImages"
	case p.Kind == problem.Temporary:
		remedy = "to do without it, add it to skipImages"
	}
	if p.Remedy != "" {
		remedy = p.Remedy + "; " + remedy
	}
	return p.Fix("%s", remedy)
}

// Take returns a chart's image with what became of it, once fetch has been asked for it.
func Take(image store.NeededImage, fetch func(naming.Image) (*mirror.Image, error)) store.NeededImage {
	if image.Excuse != "" {
		return image
	}
	_, ref, err := image.Place()
	if err != nil {
		image.Gap = problem.New(problem.Absent, "%w", err)
		return image
	}
	stored, err := fetch(ref)
	if err != nil {
		image.Gap = problem.Of(err)
		return image
	}
	image.Digest = stored.Digest
	return image
}

// GapOf returns the error of an image that could not be taken.
func GapOf(image store.NeededImage) error {
	return withRemedy(problem.New("", "%s: %w", &graph.Edge{Kind: graph.Image, Image: &image}, image.Gap))
}
