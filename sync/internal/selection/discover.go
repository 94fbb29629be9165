package selection

import (
	"context"

	"github.com/atoll/atoll/config"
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
	checking := *p
	checking.Renderer = func(ctx context.Context, chart *graph.Node, r mirror.Rendering) (mirror.Discovery, error) {
		found, err := p.renderIncomplete(ctx, chart, r)
		if err != nil {
			return found, err
		}
		open, err := unknownTags(found)
		for _, image := range open {
			anyTagOf = append(anyTagOf, needOf(p.Config(), entry.Chart, image))
		}
		return found, err
	}
	charts := checking.findNeeds(ctx, &Selection{}, root, entry)
	if len(charts) > 0 && entry.MayInstall(charts[0].Version) {
		p.addInstalled(ctx, root)
	}
	return root, anyTagOf
}

func (p *Planner) renderIncomplete(ctx context.Context, chart *graph.Node, r mirror.Rendering) (mirror.Discovery, error) {
	r.Incomplete = true
	return p.Renderer(ctx, chart, r)
}

// addInstalled adds the stored charts that a root's chart installs, at any depth, with the images that they then run.
func (p *Planner) addInstalled(ctx context.Context, root *graph.Root) {
	chart, err := p.Store().Manifests.Chart(ctx, root.Repo, root.Digest)
	if err != nil {
		return // the walk reports the error
	}
	entry := Defaults(p.Config())
	entry.Ref = naming.LocalChart(root.Repo)
	entry.By = root.Repo
	entry.Versions, entry.Err = config.ParseVersions(chart.Metadata.Version)
	lenient := *p
	lenient.Renderer = p.renderIncomplete
	for _, installed := range lenient.Selected(ctx, &Selection{Charts: []*Entry{entry}}) {
		root.Needs.Charts = append(root.Needs.Charts, installed.Needs.Charts...)
		root.Needs.Images = append(root.Needs.Images, installed.Needs.Images...)
		if installed.SourceImage() {
			root.Needs.Images = append(root.Needs.Images, *installed.Image)
		}
	}
}

// unknownTags returns the images that have a placeholder in their tag, or an error if one hides which repository is meant.
func unknownTags(found mirror.Discovery) (open []mirror.FoundImage, err error) {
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
