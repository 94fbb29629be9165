package mirror

import (
	"context"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
)

// WalkCarvelBundle finds the images that a pulled-through Carvel bundle lists, and stores nothing.
// The graph's one root is unselected, so an image that cannot be had withholds no other.
func (s *Session) WalkCarvelBundle(ctx context.Context, bundle naming.Image) (*graph.Graph, error) {
	req := ImageRequest{Ref: bundle}
	root := s.rootOf(req)
	root.Unselected = true
	filter := s.CarvelFilter()
	filter.Hold = s.held.Hold
	source := pulledBundle{&imageSource{session: s, request: req, registry: s.registry(bundle, "")}}
	g, err := graph.Walk(ctx, source, []*graph.Root{root}, filter)
	if err != nil {
		return nil, err
	}
	return g, g.CheckForeign(ctx, s.foreignLayer)
}

// CarvelFilter returns the walk of a Carvel bundle and the images that it lists.
func (a *Archives) CarvelFilter() graph.Filter {
	filter := graph.Only(graph.Child, graph.CarvelImage)
	filter.Repository = a.cfg.Names().Repository
	return filter
}

// pulledBundle is the source of a Carvel bundle that a client chose. Anyone can publish one, so it
// gives an image its own name only if that name's upstream has it. A relocated Carvel bundle could
// otherwise put any bytes into any repository.
type pulledBundle struct{ *imageSource }

func (src pulledBundle) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	found, err := src.imageSource.Resolve(ctx, e)
	if err != nil || e.Kind != graph.CarvelImage || e.Repo == e.From.Repo {
		return found, err
	}
	if from, ok := found.Repository.(*Registry); !ok || from.Remote.Name != e.Repo {
		return graph.Found{}, nil
	}
	return found, nil
}
