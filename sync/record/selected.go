package record

import (
	"context"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// selected holds the names that a sync is sure to store. A digest is among them only
// where something names it, since a tag that leads there today may move.
type selected map[string]bool

func imageName(repo, reference string) string { return repo + " " + reference }

func chartName(repo, version string) string {
	return repo + " chart " + strings.TrimPrefix(version, "v")
}

// nameOf returns what a runtime asks for to pull an image.
func nameOf(repo string, image store.NeededImage) string {
	ref, _ := naming.ParseImage(image.Image) // what is no reference matches no pull
	return imageName(repo, ref.Reference())
}

func selectedBy(ctx context.Context, a *mirror.Archives, roots []*graph.Root) (selected, error) {
	g, err := graph.Walk(ctx, a.Stored(), roots, a.ImageFilter())
	if err != nil {
		return nil, err
	}
	s := selected{}
	for _, root := range roots {
		s.add(&root.Edge)
		for _, e := range root.Images {
			s.add(e)
		}
	}
	for _, n := range g.Nodes() {
		for _, e := range n.Edges {
			if e.Kind == graph.Dependency || e.Kind == graph.CarvelImage {
				s.add(e)
			}
		}
	}
	return s, nil
}

func (s selected) add(e *graph.Edge) {
	switch {
	case e.Image != nil && isAlwaysSynced(*e.Image):
		s[nameOf(e.Repo, *e.Image)] = true
	case e.Image == nil && e.Kind == graph.Dependency && e.To != nil:
		s[chartName(e.Repo, e.To.Version)] = true
	case e.Image == nil && e.Tag != "": // a file
		s[imageName(e.Repo, e.Tag)] = true
	case e.Image == nil:
		s[chartName(e.Repo, e.Version)] = true
	}
}

// isAlwaysSynced is false for an image that a sync leaves out, or takes only on a chance.
func isAlwaysSynced(image store.NeededImage) bool {
	return image.Excuse == "" && !image.Guessed && mirror.Kind(image.Kind) != mirror.KindOptional
}
