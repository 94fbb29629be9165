package signature

import (
	"context"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// cachedHolders bounds the blobs and manifests whose holders are remembered.
const cachedHolders = 200_000

// part is a blob or a manifest. The same bytes can be both, and a chart's .prov file does not cover
// its config, so whoever holds them as a blob does not vouch for them as a manifest.
type part struct {
	store.Ref
	blob bool
}

func blobOf(repo string, d digest.Digest) part { return part{store.Ref{Repo: repo, Digest: d}, true} }
func manifestOf(repo string, d digest.Digest) part {
	return part{store.Ref{Repo: repo, Digest: d}, false}
}

// holders has, for each part of a repository, the manifests there whose signature would cover it.
type holders map[part][]digest.Digest

// covers reports whether a signature of an edge's start is one of its end too. An index and a
// Carvel bundle name theirs by digest, and Atoll has made a variant itself.
func covers(e *graph.Edge) bool {
	return e.Kind == graph.Child || e.Kind == graph.Variant || e.Kind == graph.CarvelImage && e.To.Repo == e.From.Repo
}

func (g *Gate) holdersOf(ctx context.Context, p part) ([]digest.Digest, error) {
	state, err := g.stateOf(ctx, p.Repo)
	if err != nil {
		return nil, err
	}
	release, err := g.readingHolders.Acquire(ctx, p.Repo) // the others then find them cached
	if err != nil {
		return nil, err
	}
	defer release()
	all, err := g.holders.Get(state, func() (holders, error) { return g.readHolders(ctx, p.Repo) })
	return all[p], err
}

func (g *Gate) readHolders(ctx context.Context, repo string) (holders, error) {
	began := time.Now()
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
		if n.MediaType == "" && !store.Lost(n.Err) {
			return nil, fmt.Errorf("%s: %w", n, n.Err)
		}
		for _, blob := range n.Blobs {
			all.add(blobOf(repo, blob.Digest), n.Digest)
		}
		for e := range n.Out() {
			if covers(e) {
				all.add(manifestOf(repo, e.To.Digest), n.Digest)
			}
		}
	}
	return all, g.store.UnavailableSince(began)
}

func (h holders) add(p part, holder digest.Digest) { h[p] = append(h[p], holder) }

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
