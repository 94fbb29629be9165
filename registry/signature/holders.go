package signature

import (
	"context"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// cachedHolders bounds the blobs and manifests whose holders are remembered.
const cachedHolders = 200_000

// holders has, for each blob and manifest of a repository, the manifests there whose signature would cover it.
type holders map[digest.Digest][]digest.Digest

// covers reports whether a signature of an edge's start is one of its end too. An index and a
// Carvel bundle name theirs by digest, and Atoll has made a variant itself.
func covers(e *graph.Edge) bool {
	return e.Kind == graph.Child || e.Kind == graph.Variant || e.Kind == graph.CarvelImage && e.To.Repo == e.From.Repo
}

func (g *Gate) holdersOf(ctx context.Context, part store.Ref) ([]digest.Digest, error) {
	revision, err := g.store.Catalog.Revision(ctx, part.Repo)
	if err != nil {
		return nil, err
	}
	all, err := g.holders.Get(repoKey{part.Repo, revision}, func() (holders, error) { return g.readHolders(ctx, part.Repo) })
	return all[part.Digest], err
}

func (g *Gate) readHolders(ctx context.Context, repo string) (holders, error) {
	revisions, err := g.store.Manifests.Revisions(ctx, repo)
	if err != nil {
		return nil, err
	}
	var roots []*graph.Root
	for _, d := range revisions {
		roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: repo, Digest: d}})
	}
	filter := graph.Only(graph.Child, graph.Variant, graph.CarvelImage)
	filter.Repository = g.cfg.Names().Repository
	walked, err := graph.Walk(ctx, oneRepository{graph.Stored(g.store), repo}, roots, filter)
	if err != nil {
		return nil, err
	}
	all := holders{}
	for _, n := range walked.Nodes() {
		if n.Err != nil && !store.Lost(n.Err) {
			return nil, n.Err
		}
		for _, blob := range n.Blobs {
			all[blob.Digest] = append(all[blob.Digest], n.Digest)
		}
		for e := range n.Out() {
			if covers(e) {
				all[e.To.Digest] = append(all[e.To.Digest], n.Digest)
			}
		}
	}
	return all, nil
}

// oneRepository keeps a walk from leaving it.
type oneRepository struct {
	graph.Source
	name string
}

func (r oneRepository) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	if e.Repo != r.name {
		return graph.Found{}, nil
	}
	return r.Source.Resolve(ctx, e)
}
