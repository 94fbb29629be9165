package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Bounds on one image.
const (
	maxIndexDepth    = 8
	maxManifests     = 2048
	maxManifestBytes = 32 << 20
	// referrerDepth reaches the signature of an SBOM's attestation.
	referrerDepth = 3
)

var errIndexLimits = fmt.Errorf("its index is past the limits of %d manifests, %d MiB and %d levels", maxManifests, maxManifestBytes>>20, maxIndexDepth)

// maxDependencies bounds a chart with its dependencies at every depth.
const maxDependencies = 1000

const (
	parallelEdges    = 16
	parallelChildren = 8
)

// Walk follows roots as far as they lead. What cannot be had is noted on its edge or its
// node and stops nothing else, so the only error is that ctx has ended.
func Walk(ctx context.Context, source Source, roots []*Root, filter Filter) (*Graph, error) {
	if filter.Hold == nil {
		filter.Hold = func(...digest.Digest) {}
	}
	if filter.Repository == nil {
		filter.Repository = naming.Image.Name
	}
	g := &Graph{source: source, filter: filter, nodes: map[store.Ref]*Node{}}
	return g, g.Add(ctx, roots...)
}

// Add walks more roots.
func (g *Graph) Add(ctx context.Context, roots ...*Root) error {
	g.Roots = append(g.Roots, roots...)
	var level []step
	for _, root := range roots {
		root.root = root
		root.need = required
		level = append(level, step{edge: &root.Edge, found: root.Found, budget: &budget{}})
	}
	for len(level) > 0 && ctx.Err() == nil {
		level = slices.Concat(parallel.Map(parallelEdges, level, func(s step) []step { return g.follow(ctx, s) })...)
	}
	return context.Cause(ctx)
}

// step is an edge that is yet to be followed.
type step struct {
	edge   *Edge
	found  *Found // nil if the source is to be asked
	budget *budget
}

// budget counts what one root or one of its images has led to.
type budget struct{ dependencies, carvelImages atomic.Int64 }

// follow resolves an edge, and returns those that lead on from there.
func (g *Graph) follow(ctx context.Context, s step) []step {
	e := s.edge
	if e.Err != nil {
		return nil
	}
	if s.found == nil {
		s.found = &Found{}
		*s.found, e.Err = g.source.Resolve(ctx, e)
	}
	if e.Err != nil || s.found.Repository == nil {
		return nil
	}
	e.To = g.node(ctx, e.Repo, *s.found, 0, &imageLoad{ofRoot: e.Kind == ""})
	e.To = cmp.Or(g.copyBesideBundle(ctx, e), e.To)
	if e.To.Err != nil {
		return nil
	}
	config, err := g.configOf(ctx, e)
	if err != nil {
		e.Err = err
		return nil
	}
	e.Err = g.choosePlatforms(e, config)
	if e.Err != nil {
		return nil
	}
	return slices.Concat(g.dependencies(s), g.variants(s), g.images(s), g.nestedCharts(s), g.carvelImages(ctx, s, config), g.referrers(ctx, s))
}

// imageLoad is the reading of one image's manifests, which it counts.
type imageLoad struct {
	ofRoot           bool
	manifests, bytes atomic.Int64
}

// node returns the node of a manifest, with all its children loaded.
func (g *Graph) node(ctx context.Context, repo string, found Found, depth int, image *imageLoad) *Node {
	ref := store.Ref{Repo: repo, Digest: found.Digest}
	g.mu.Lock()
	n := g.nodes[ref]
	if n == nil {
		n = &Node{Ref: ref, Source: found.Repository}
		g.nodes[ref] = n
	}
	n.Version = cmp.Or(n.Version, found.Version)
	for _, tag := range found.Tags {
		i, known := slices.BinarySearchFunc(n.Tags, tag, func(a, b store.Tag) int { return cmp.Compare(a.Name, b.Name) })
		if !known {
			n.Tags = slices.Insert(n.Tags, i, tag)
		}
	}
	g.mu.Unlock()
	n.load.Do(func() { n.Err = g.load(ctx, n, depth, image) })
	return n
}

func (g *Graph) load(ctx context.Context, n *Node, depth int, image *imageLoad) error {
	g.filter.Hold(n.Digest)
	n.Record, n.RecordErr = n.Source.Record(ctx, n.Digest)
	m, err := n.Source.Manifest(ctx, n.Digest)
	if err != nil {
		return err
	}
	g.filter.Hold(m.Digests()...)
	n.describe(m)
	if depth > maxIndexDepth {
		return errIndexLimits
	}
	manifests := image.manifests.Add(int64(len(m.Children)))
	size := image.bytes.Add(n.Size)
	if manifests > maxManifests || size > maxManifestBytes {
		return errIndexLimits
	}
	if g.filter.follows(Child) {
		g.loadChildren(ctx, n, depth, image)
	}
	return nil
}

// describe keeps what the graph needs of a manifest, which is much less than all of it.
func (n *Node) describe(m *store.Manifest) {
	n.MediaType = m.MediaType
	n.Size = int64(len(m.Raw))
	n.Index = m.IsIndex()
	n.File = m.FileIn(n.Repo)
	if m.Subject != nil {
		n.Subject = m.Subject.Digest
	}
	for _, desc := range m.Blobs() {
		blob := &Blob{Descriptor: desc}
		n.Blobs = append(n.Blobs, blob)
		if m.IsChart() && desc.Digest == m.ChartArchive().Digest {
			n.Archive = blob
		}
	}
	for _, desc := range m.Children {
		attests := digest.Digest(desc.Annotations["vnd.docker.reference.digest"])
		index := types.MediaType(desc.MediaType).IsIndex()
		n.Children = append(n.Children, &Edge{Kind: Child, Repo: n.Repo, Digest: desc.Digest, From: n, platform: desc.Platform, index: index, attests: attests})
	}
}

// expands reports whether the caller is the one to add n's edges of a kind.
func (g *Graph) expands(n *Node, kind Kind) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.filter.follows(kind) || slices.Contains(n.expanded, kind) {
		return false
	}
	n.expanded = append(n.expanded, kind)
	return true
}
