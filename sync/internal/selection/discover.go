package selection

import (
	"context"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/source"
)

// Discover returns the root of a stored chart or plain file, with what it needs by its own content.
// A value that a chart requires gets a placeholder. anyTagOf holds the images that then have one in their tag.
func (p *Planner) Discover(ctx context.Context, n *graph.Node) (root *graph.Root, anyTagOf []store.NeededImage) {
	root = &graph.Root{Edge: graph.Edge{Repo: n.Repo, Digest: n.Digest}, Unselected: true}
	if n.File != nil {
		p.SearchFile(ctx, root, n.File.Name)
		return root, nil
	}
	entry := Defaults(p.Config())
	lenient := *p
	lenient.Renderer = func(ctx context.Context, chart *graph.Node, r mirror.Rendering) (mirror.Discovery, error) {
		r.Incomplete = true
		found, err := p.Renderer(ctx, chart, r)
		if err != nil {
			return found, err
		}
		open, err := openTags(found)
		for _, image := range open {
			anyTagOf = append(anyTagOf, needOf(p.Config(), entry.Chart, image))
		}
		return found, err
	}
	lenient.findNeeds(ctx, &Selection{}, root, entry)
	return root, anyTagOf
}

// openTags returns the images that have a placeholder in their tag, or an error if one hides which repository is meant.
func openTags(found mirror.Discovery) (open []mirror.FoundImage, err error) {
	for _, warning := range found.Warnings {
		if err := unresolvedIn(warning); err != nil {
			return nil, err
		}
	}
	for _, image := range found.Images {
		unknown := source.CheckKnown("its image", image.Image)
		if unknown == nil || image.Kind == mirror.KindOptional {
			continue
		}
		ref, err := naming.ParseImage(image.Image)
		if err != nil || source.CheckKnown("its image", ref.Repository()) != nil {
			return nil, unknown
		}
		open = append(open, image)
	}
	return open, nil
}
