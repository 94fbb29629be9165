package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// BlobCheck returns the true size of one of a node's blobs, or why it is not there.
type BlobCheck func(ctx context.Context, n *Node, blob *Blob) (size int64, err error)

// Served checks that each node's repository serves all the bytes of a blob.
func Served(s *store.Store) BlobCheck {
	return func(ctx context.Context, n *Node, blob *Blob) (int64, error) {
		return s.Blobs.Check(ctx, n.Repo, blob.Descriptor)
	}
}

// Check looks for the blobs of every node.
func (g *Graph) Check(ctx context.Context, check BlobCheck) error {
	parallel.Each(parallelEdges, slices.Collect(maps.Values(g.nodes)), func(n *Node) {
		for _, blob := range n.Blobs {
			size, err := check(ctx, n, blob)
			blob.Err = err
			if err == nil {
				blob.Size = size
			}
			blob.held = err == nil
		}
	})
	return context.Cause(ctx)
}

// CheckForeign asks whether a registry holds the wanted layers that name another place to get
// them from. One that it holds is then a layer like any other.
func (g *Graph) CheckForeign(ctx context.Context, check BlobCheck) error {
	parallel.Each(parallelEdges, slices.Collect(maps.Values(g.nodes)), func(n *Node) {
		for _, blob := range n.Blobs {
			if n.layers == unneeded || !blob.foreign() {
				continue
			}
			if _, err := check(ctx, n, blob); !Absent(err) {
				blob.held = true
				blob.Err = err
			}
		}
	})
	return context.Cause(ctx)
}

// foreign reports whether clients get the blob from elsewhere, as they do Windows base layers.
func (b *Blob) foreign() bool { return store.Foreign(b.Descriptor) && !b.held }

// Wanted returns the blobs that go with n: its config, and its layers unless the platform
// filter leaves them out or they are there only in part.
func (n *Node) Wanted() []*Blob {
	blobs := slices.DeleteFunc(slices.Clone(n.Blobs), (*Blob).foreign)
	if n.AllLayers() {
		return blobs
	}
	if n.Index || len(blobs) == 0 {
		return nil
	}
	return blobs[:1]
}

// AllLayers reports whether n's layers are among [Node.Wanted].
func (n *Node) AllLayers() bool { return n.layers == required || n.layers == optional && n.Complete() }

// Copyable reports whether the part's manifest and its wanted blobs are there.
func (p Part) Copyable() bool { return len(p.lacks(p.Wanted())) == 0 }

// Complete reports whether n's manifest and all its own blobs are there, wanted or not.
func (n *Node) Complete() bool {
	return n.Err == nil && !slices.ContainsFunc(n.Blobs, func(b *Blob) bool { return b.Err != nil && !b.foreign() })
}

// AllWanted returns the wanted blobs of n and of all its parts, each once, less those that are not there.
func (n *Node) AllWanted() (blobs []*Blob) {
	seen := map[digest.Digest]bool{}
	for _, part := range n.Parts() {
		for _, blob := range part.Wanted() {
			if !seen[blob.Digest] && blob.Err == nil {
				seen[blob.Digest] = true
				blobs = append(blobs, blob)
			}
		}
	}
	return blobs
}

// TotalSize returns the size of [Node.AllWanted].
func (n *Node) TotalSize() (size int64) {
	for _, blob := range n.AllWanted() {
		size += blob.Size
	}
	return size
}

// BlobSizes returns the size of each of [Node.AllWanted].
func (n *Node) BlobSizes() map[digest.Digest]int64 {
	sizes := map[digest.Digest]int64{}
	for _, blob := range n.AllWanted() {
		sizes[blob.Digest] = blob.Size
	}
	return sizes
}
