package maintain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// plan is the whole store as a graph.
type plan struct {
	*store.Scan
	store *store.Store
	turn  *store.Maintenance
	graph *graph.Graph
	// nodes are the manifests that the scan found, sorted.
	nodes  []*graph.Node
	served map[store.Ref]bool
	// blobsOf holds the blobs that each node refers to.
	blobsOf map[*graph.Node][]ocispec.Descriptor
	// unreadable holds the nodes whose manifests cannot be read, and so may refer to anything.
	unreadable []*graph.Node
}

func newPlan(ctx context.Context, s *store.Store, turn *store.Maintenance, needs Needs) (*plan, error) {
	began := time.Now()
	scan, err := turn.Scan(ctx)
	if err != nil {
		return nil, err
	}
	s.EmptyCaches() // they may hold what the disk has lost
	p := &plan{Scan: scan, store: s, turn: turn, served: map[store.Ref]bool{}, blobsOf: map[*graph.Node][]ocispec.Descriptor{}}
	// The source's own roots come first, so that it is the source that reads their charts.
	p.graph, err = graph.Walk(ctx, needs.Source, slices.Concat(needs.Selected, needs.Others), needs.Filter)
	if err != nil {
		return nil, err
	}
	roots := p.roots()
	if err := p.graph.Add(ctx, roots...); err != nil {
		return nil, err
	}
	for _, root := range roots {
		if err := p.add(ctx, root.To); err != nil {
			return nil, fmt.Errorf("%s: %w", root.Repo, err)
		}
	}
	for _, n := range p.nodes {
		p.adoptBlobs(n)
	}
	return p, s.UnavailableSince(began)
}

// roots returns one for every manifest, with its tags and the images in its record.
func (p *plan) roots() (roots []*graph.Root) {
	for _, name := range slices.Sorted(maps.Keys(p.Repos)) {
		tags := map[digest.Digest][]store.Tag{}
		for tag, d := range p.Repos[name].Tags {
			tags[d] = append(tags[d], store.Tag{Name: tag})
		}
		for _, d := range p.Repos[name].Manifests {
			found := &graph.Found{Repository: graph.StoredRepository{Store: p.store, Name: name}, Digest: d, Tags: tags[d]}
			roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: name, Digest: d}, Found: found, Recorded: true, Unselected: true})
		}
	}
	return roots
}

func (p *plan) add(ctx context.Context, n *graph.Node) error {
	if n.RecordErr != nil && !store.Lost(n.RecordErr) {
		return n.RecordErr
	}
	if n.MediaType == "" {
		if !store.Lost(n.Err) {
			return n.Err
		}
		if errors.Is(n.Err, store.ErrNotServed) || errors.Is(p.store.Manifests.Served(ctx, n.Ref), store.ErrNotServed) {
			return nil // it was deleted, or a commit that holds its blobs was still writing it
		}
		p.blobsOf[n] = p.schema1Layers(ctx, n)
		if len(p.blobsOf[n]) == 0 {
			p.unreadable = append(p.unreadable, n)
		}
	}
	for _, blob := range n.Blobs {
		p.blobsOf[n] = append(p.blobsOf[n], blob.Descriptor)
	}
	p.nodes = append(p.nodes, n)
	p.served[n.Ref] = true
	return nil
}

// schema1Layers finds the layers of a manifest that an old registry took. It is not
// served, but it is the user's, and must neither lose its layers nor stop the collector.
func (p *plan) schema1Layers(ctx context.Context, n *graph.Node) (layers []ocispec.Descriptor) {
	var old struct {
		Layers []struct {
			Digest digest.Digest `json:"blobSum"`
		} `json:"fsLayers"`
	}
	raw, err := p.store.Blobs.Read(ctx, store.AnyRepo, n.Digest, store.MaxManifestSize)
	if err != nil || json.Unmarshal(raw, &old) != nil {
		return nil
	}
	for _, layer := range old.Layers {
		layers = append(layers, ocispec.Descriptor{Digest: layer.Digest})
	}
	return layers
}

// adoptBlobs counts among n's blobs those of its children that the repository has only as blobs.
func (p *plan) adoptBlobs(n *graph.Node) {
	for _, child := range n.Children {
		if p.onlyABlob(child) {
			p.blobsOf[n] = append(p.blobsOf[n], ocispec.Descriptor{Digest: child.Digest})
		}
	}
}

// onlyABlob reports whether an index lists a blob. BuildKit's cache does, and registry:2 takes it.
func (p *plan) onlyABlob(child *graph.Edge) bool {
	_, linked := p.Repos[child.Repo].Links[child.Digest]
	return linked && !p.served[store.Ref{Repo: child.Repo, Digest: child.Digest}]
}

// uses returns the files that n keeps alive, its own included.
func (p *plan) uses(n *graph.Node) []digest.Digest {
	used := []digest.Digest{n.Digest}
	for _, child := range n.Children {
		used = append(used, child.Digest)
	}
	for _, blob := range p.blobsOf[n] {
		used = append(used, p.Stored(n.Repo, blob.Digest))
	}
	return used
}

// users counts the manifests that keep each file alive.
func (p *plan) users() map[digest.Digest]int {
	users := map[digest.Digest]int{}
	for _, n := range p.nodes {
		for _, d := range p.uses(n) {
			users[d]++
		}
	}
	return users
}

// release takes nodes out of the plan and of users, and returns the bytes that this frees.
func (p *plan) release(nodes []*graph.Node, users map[digest.Digest]int) (freed int64) {
	for _, n := range nodes {
		delete(p.served, n.Ref)
		for _, d := range p.uses(n) {
			users[d]--
			if users[d] == 0 {
				freed += p.Blobs[d].Size
			}
		}
	}
	return freed
}

// reach is [graph.Node.Reach] less what the scan did not find.
func (p *plan) reach(n *graph.Node, seen map[*graph.Node]bool) []*graph.Node {
	return slices.DeleteFunc(n.Reach(seen, nil), func(n *graph.Node) bool { return !p.served[n.Ref] })
}

// reachRoot returns what a root keeps.
func (p *plan) reachRoot(root *graph.Root, seen map[*graph.Node]bool) []*graph.Node {
	if root.To == nil {
		return nil
	}
	return p.reach(root.To, seen)
}

func digestsOf(nodes []*graph.Node) (digests []digest.Digest) {
	for _, n := range nodes {
		digests = append(digests, n.Digest)
	}
	return digests
}

func refsOf(nodes []*graph.Node) (refs []store.Ref) {
	for _, n := range nodes {
		refs = append(refs, n.Ref)
	}
	return refs
}
