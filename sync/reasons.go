package sync

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// Reason is one thing that needs a chart or an image: a line of the config or of a source, a chart, or a Carvel bundle.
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
	filter := graph.Filter{Only: []graph.Kind{graph.Dependency, graph.NestedChart, graph.Image}, Repository: i.archives.Config().Names().Repository}
	if len(carvel) > 0 {
		filter.Only = append(filter.Only, graph.CarvelImage)
	}
	itself := []*graph.Root{{Edge: graph.Edge{Repo: ref.Repo, Digest: ref.Digest}}}
	g, err := graph.Walk(ctx, graph.Stored(i.archives.Store()), slices.Concat(configured, carvel, charts, itself), filter)
	if err != nil {
		return nil, err
	}
	n := g.Node(ref)
	if n == nil {
		return nil, nil
	}
	for _, root := range configured {
		if root.To == n {
			reasons = append(reasons, Reason{Config: root.By})
		}
	}
	for _, line := range i.linesNaming(n, last) {
		// The last sync may have spelled the config's name otherwise, and its lines may have moved since.
		if len(configured) == 0 || !isLineOf(line, i.archives.Config().File) {
			reasons = append(reasons, Reason{Config: line})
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
	sel := selection.OfEntries(cfg)
	sel.Charts = slices.DeleteFunc(sel.Charts, func(e *selection.Entry) bool { return e.Ref.Stored() != repo })
	sel.Images = slices.DeleteFunc(sel.Images, func(image selection.Image) bool { return cfg.Names().Repository(image.Ref) != repo })
	sel.Files = nil
	for _, e := range sel.Charts {
		e.Images = config.ImagesNone
	}
	return selection.NewPlanner(i.archives).Selected(ctx, sel)
}

var fileAndLine = regexp.MustCompile(`:\d+$`)

// linesNaming returns the lines for which the last sync took n. That spares a page the reading of the sources.
func (i *Inspector) linesNaming(n *graph.Node, last *Report) (lines []string) {
	if last == nil {
		return nil
	}
	for _, chart := range last.Charts {
		if n.Archive != nil && chart.Stored == n.Repo && chart.Digest == n.Archive.Digest {
			lines = append(lines, chart.NeededBy...)
		}
	}
	for _, image := range last.Images {
		if image.Digest != n.Digest {
			continue
		}
		if ref, err := naming.ParseImage(image.Image); err == nil && i.archives.Config().Names().Repository(ref) == n.Repo {
			lines = append(lines, image.NeededBy...)
		}
	}
	isLine := func(by string) bool { return fileAndLine.MatchString(by) && !strings.HasPrefix(by, "bundle ") }
	slices.Sort(lines)
	return slices.DeleteFunc(slices.Compact(lines), func(by string) bool { return !isLine(by) })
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
		inRepo := func(d store.Dependency) bool { return d.Stored == repo }
		if len(images) > 0 || slices.ContainsFunc(slices.Concat(c.Record.Chart.Dependencies, c.Record.Chart.Charts), inRepo) {
			root := selection.ChartRoot(naming.LocalChart(c.Repo), c.Metadata.Version, "")
			root.Needs.Images = images
			root.Needs.Charts = c.Record.Chart.Charts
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

// isLineOf reports whether a FILE:LINE lies in a file. It compares base names, since two commands may spell the path differently.
func isLineOf(position, file string) bool {
	return strings.HasPrefix(path.Base(position), path.Base(file)+":")
}

// FileReasons says why a plain file is here. last is the last sync, which knows the sources' lines, and may be nil.
func (i *Inspector) FileReasons(name naming.File, last *Report) (reasons []Reason) {
	entry, listed := i.archives.Config().FileAt(name)
	if listed {
		reasons = append(reasons, Reason{Config: entry.Position.String()})
	}
	if last == nil {
		return reasons
	}
	at := slices.IndexFunc(last.Files, func(file report.File) bool { return file.Path == name.Served() })
	if at < 0 {
		return reasons
	}
	for _, by := range last.Files[at].NeededBy {
		// The entry's line may have moved since.
		if !listed || !isLineOf(by, entry.Position.File) {
			reasons = append(reasons, Reason{Config: by})
		}
	}
	return reasons
}
