package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/discover"
	"github.com/atoll/atoll/registry/graph"
)

// Render is [Discover] for a chart of a graph, with the dependencies that it does not vendor. Results are
// cached by all that decides them, and may be shared, so the caller must not alter them. A render that
// fails is not cached, and one that installs other charts only in memory.
func (a *Archives) Render(ctx context.Context, n *graph.Node, r Rendering) (found Discovery, err error) {
	charts, key, err := a.RenderInputs(ctx, n, r)
	if err != nil {
		return found, err
	}
	if r.MayHoldSecret {
		key = a.keyedHash(key)
	}
	if found, ok := a.cachedRender(key); ok {
		return found, nil
	}
	series, done := discover.Expect(n.Archive.Digest)
	defer done()
	if err := a.rendering.Acquire(ctx, 1); err != nil {
		return found, err
	}
	defer a.rendering.Release(1)
	var archives [][]byte
	var size int64
	for _, c := range charts {
		size += c.Archive.Size
		if size > chartfile.MaxSize {
			return found, fmt.Errorf("with its dependencies it is larger than the limit of %d MiB", chartfile.MaxSize>>20)
		}
		archive, err := graph.ReadBlob(ctx, c.Source, c.Archive.Descriptor, chartfile.MaxSize)
		if err != nil {
			return found, err
		}
		archives = append(archives, archive)
	}
	result, err := series.Images(ctx, archives[0], a.inputs(r, archives[1:]))
	found = discoveryOf(result)
	if err == nil {
		a.cacheRender(key, found)
	}
	return found, err
}

func (a *Archives) inputs(r Rendering, subcharts [][]byte) discover.Inputs {
	inputs := r.inputs()
	inputs.Subcharts = subcharts
	inputs.Hosts = a.cfg.NamedHosts()
	return inputs
}

// RenderInputs returns n and the charts, at any depth, that its render needs beside its own
// archive. The key stands for those and r.
func (a *Archives) RenderInputs(ctx context.Context, n *graph.Node, r Rendering) (charts []*graph.Node, key string, err error) {
	charts = n.Reach(map[*graph.Node]bool{}, func(e *graph.Edge) bool {
		if e.Kind != graph.Dependency || e.To.Archive == nil {
			return false
		}
		f, failure := a.factsOf(ctx, e.From.Source, e.From.Archive.Descriptor)
		err = cmp.Or(err, failure)
		return slices.ContainsFunc(f.Needs, func(need chartfile.Need) bool {
			return need.Name == e.Dependency.Name && !need.Vendored
		})
	})
	key = discover.Key(n.Archive.Digest, a.inputs(r, nil)).String()
	for _, subchart := range charts[1:] {
		key += " " + subchart.Archive.Digest.String()
	}
	return charts, key, err
}
