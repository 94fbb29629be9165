package sync

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// Reason is one thing that needs a chart or an image: a line of the config, a chart, or a Carvel bundle.
type Reason struct {
	Config string `json:"config,omitempty"` // FILE:LINE
	Carvel string `json:"bundle,omitempty"` // the reference of a Carvel bundle

	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"`
	From    string `json:"from,omitempty"` // where the chart names an image
}

// Reasons says why a manifest is here. It renders nothing, and walks only the roots that name
// its repository. last is the last sync, which knows the Carvel bundles, and may be nil.
func (i *Inspector) Reasons(ctx context.Context, ref store.Ref, last *Report) (reasons []Reason, err error) {
	charts, err := i.chartsNaming(ctx, ref.Repo)
	if err != nil {
		return nil, err
	}
	configured := i.entriesNaming(ctx, ref.Repo)
	carvel := i.carvelNaming(ref.Repo, last)
	filter := graph.Filter{Only: []graph.Kind{graph.Dependency, graph.Image}, Repository: i.archives.Config().Names().Repository}
	if len(carvel) > 0 {
		filter.Only = append(filter.Only, graph.CarvelImage)
	}
	g, err := graph.Walk(ctx, graph.Stored(i.archives.Store()), slices.Concat(configured, carvel, charts), filter)
	n := g.Node(ref)
	if err != nil || n == nil {
		return nil, err
	}
	for _, root := range configured {
		if root.To == n {
			reasons = append(reasons, Reason{Config: root.By})
		}
	}
	for _, root := range carvel {
		if root.To != nil && slices.ContainsFunc(root.To.CarvelImages(), func(e *graph.Edge) bool { return e.To == n }) {
			reasons = append(reasons, Reason{Carvel: root.Image.Image})
		}
	}
	for _, e := range g.Dependents()[n] {
		reason := Reason{Chart: e.From.Repo, Version: e.From.Version}
		if e.Kind == graph.Image {
			reason.From = e.Image.From
		}
		if e.Kind != graph.CarvelImage {
			reasons = append(reasons, reason)
		}
	}
	return slices.Compact(reasons), nil
}

func (i *Inspector) entriesNaming(ctx context.Context, repo string) []*graph.Root {
	cfg := i.archives.Config()
	sel, _ := selection.Of(cfg, "") // only a lock can fail
	sel.Charts = slices.DeleteFunc(sel.Charts, func(e *selection.Entry) bool { return e.Ref.Stored() != repo })
	sel.Images = slices.DeleteFunc(slices.Clone(sel.Images), func(image config.Image) bool { return cfg.Names().Repository(image.Ref) != repo })
	for _, e := range sel.Charts {
		e.Images = config.ImagesNone
	}
	return selection.NewPlanner(i.archives).Selected(ctx, sel)
}

func (i *Inspector) chartsNaming(ctx context.Context, repo string) (roots []*graph.Root, err error) {
	charts, err := i.archives.Store().Catalog.Charts(ctx)
	name := "/" + path.Base(repo)
	for _, c := range charts {
		if c.Record.Chart == nil {
			continue
		}
		var images []store.NeededImage
		for _, image := range c.Record.Chart.Images {
			if strings.Contains(image.Image, name+":") || strings.Contains(image.Image, name+"@") { // spares the parsing of the others
				images = append(images, image)
			}
		}
		if len(images) > 0 || slices.ContainsFunc(c.Record.Chart.Dependencies, func(d store.Dependency) bool { return d.Stored == repo }) {
			root := selection.ChartRoot(naming.LocalChart(c.Repo), c.Metadata.Version, "")
			root.Needs.Images = images
			roots = append(roots, root)
		}
	}
	return roots, err
}

func (i *Inspector) carvelNaming(repo string, last *Report) (roots []*graph.Root) {
	if last == nil {
		return nil
	}
	names := i.archives.Config().Names()
	for _, image := range last.Images {
		for _, by := range image.ListedBy {
			listed, _ := naming.ParseImage(image.Image)
			bundle, err := naming.ParseImage(by)
			if err == nil && names.Repository(listed) == repo {
				roots = append(roots, selection.ImageRoot(names, bundle, ""))
			}
		}
	}
	return roots
}
