package sync

import (
	"context"
	"slices"
	"strings"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// needsHidden reports whether a walk has met the name of a repository that visible refuses. The answer does not
// depend on what such a repository holds, so it reveals nothing of that.
func (i *Inspector) needsHidden(ctx context.Context, g *graph.Graph, visible func(repo string) bool) bool {
	hiddenRoot := func(root *graph.Root) bool { return !visible(root.Repo) }
	hiddenEdge := func(e *graph.Edge) bool { return !visible(e.Repo) && (e.Image == nil || e.Image.Excuse == "") }
	hiddenDependency := func(d store.Dependency) bool { return !visible(d.Stored) }
	return slices.ContainsFunc(g.Roots, hiddenRoot) || slices.ContainsFunc(g.Nodes(), func(n *graph.Node) bool {
		switch {
		case !visible(n.Repo):
			return false // the edge to it decides
		case n.Record.VendoredFallback():
			if parent, _, _ := strings.Cut(n.Record.Chart.VendoredIn, ":"); !visible(parent) {
				return true
			}
		}
		// A vendored dependency has an edge only if it is stored.
		return slices.ContainsFunc(n.Edges, hiddenEdge) || slices.ContainsFunc(i.archives.Declared(ctx, n), hiddenDependency)
	})
}
