package selection

import (
	"context"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/source"
)

// Renderer finds the images of a chart whose dependencies have been walked.
type Renderer func(context.Context, *graph.Node, mirror.Rendering) (mirror.Discovery, error)

// Rendering returns what decides the entry's images, besides the chart.
func (e *Entry) Rendering() mirror.Rendering {
	r := mirror.Rendering{
		Values:      e.Values,
		KubeVersion: e.KubeVersion,
		Namespace:   e.Namespace,
		Release:     e.Release,
		ExtraImages: e.ExtraImages,
	}
	if e.Found != nil {
		r.ValuesFiles = e.Found.Rendering.ValuesFiles
		r.Overlays = e.Found.Rendering.Overlays
		r.MayHoldSecret = e.Found.Rendering.MayHoldSecret
		r.Incomplete, r.Vars = e.Found.Unknowns()
	}
	return r
}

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
	found = e.Rendered(n.Version, found)
	needs.Rendered = true
	needs.Warnings = append(needs.Warnings, found.Problems()...)
	for _, image := range found.Images {
		need := needOf(a.Config(), e.Chart, image)
		need.OtherPlatform = onOtherPlatform(a.Config(), n.Record, need)
		needs.Images = append(needs.Images, need)
	}
	return needs, nil
}

// Rendered notes what one version of the chart has rendered, for the next round. It returns found less the images
// whose names cannot be known. It also drops [mirror.Discovery.Unseen] if extraImages or a recording answers it. It
// is safe for concurrent use.
func (e *Entry) Rendered(version string, found mirror.Discovery) mirror.Discovery {
	out := output{objects: found.Installs}
	known := mirror.Discovery{Images: []mirror.FoundImage{}}
	for _, image := range found.Images {
		err := source.CheckKnown("its image", image.Image)
		if err == nil || e.Excuses(image.Image) {
			known.Images = append(known.Images, image)
		} else if image.Kind != mirror.KindOptional {
			out.unresolved = append(out.unresolved, err)
		}
	}
	for _, warning := range found.Warnings {
		if err := unresolvedIn(warning); err != nil {
			out.unresolved = append(out.unresolved, err)
		} else {
			known.Warnings = append(known.Warnings, source.Readable(warning))
		}
	}
	if found.Unseen != "" && e.ExtraImages == nil && !e.isRehearsed(version) {
		known.Unseen = found.Unseen
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(out.objects)+len(out.unresolved) > 0 {
		e.outputs = setKey(e.outputs, version, out)
	}
	return known
}

// unresolvedIn returns an error if a render's warning is of a pod's image that a placeholder has made unreadable.
func unresolvedIn(warning string) error {
	readable := source.Readable(warning)
	if readable == warning || !strings.Contains(warning, mirror.NoReference) {
		return nil
	}
	return problem.New("", "%s", readable).Fix("give that value under the source's vars")
}

func needOf(cfg *config.Config, e config.Chart, found mirror.FoundImage) store.NeededImage {
	need := store.NeededImage{
		Image:    found.Image,
		Kind:     string(found.Kind),
		From:     found.From,
		Guessed:  found.Guessed,
		Test:     found.Test,
		OnlyOn:   found.OnlyOn,
		Screened: true,
	}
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
