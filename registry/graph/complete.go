package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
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

// lack is a manifest or a blob that is not there.
type lack struct {
	what string
	err  error
}

// lacks returns what the part lacks of its manifest and of blobs.
func (p Part) lacks(blobs []*Blob) (found []lack) {
	if err := cmp.Or(p.Err, p.RecordErr); err != nil {
		what := "manifest " + p.Digest.String()
		if p.ForPlatform() {
			what += " for " + p.PlatformName()
		}
		if p.edge != nil && errors.Is(err, store.ErrNotFound) && slices.Contains(p.edge.From.Record.Absent, p.Digest) {
			err = problem.New(problem.Absent, "not found upstream")
		}
		return []lack{{what, err}}
	}
	for _, blob := range blobs {
		if blob.Err != nil && !blob.foreign() {
			found = append(found, lack{"blob " + blob.Digest.String(), blob.Err})
		}
	}
	return found
}

// absent reports whether the upstream lacks or forbids a child that the image can do without.
func (p Part) absent() bool {
	lacks := p.lacks(p.Wanted())
	return p.edge != nil && p.edge.need == optional && len(lacks) > 0 &&
		!slices.ContainsFunc(lacks, func(l lack) bool { return !Absent(l.err) })
}

// Absent reports whether err is an upstream's word that a thing is absent or forbidden.
func Absent(err error) bool {
	kind := problem.KindOf(err)
	return kind == problem.Absent || kind == problem.Denied
}

// Fault returns nil if a client could pull n, and else names what is missing. It is the one
// judge of whether an image or a chart is complete, and leaves out what that needs in turn.
func (n *Node) Fault() error {
	if err := cmp.Or(n.Err, n.RecordErr, n.Unverified); err != nil {
		return err
	}
	parts := n.Parts()
	var lacks []lack
	for _, p := range parts {
		if (p.edge == nil || p.edge.need != unneeded) && !p.absent() {
			lacks = append(lacks, p.lacks(p.Wanted())...)
		}
	}
	if len(lacks) == 0 && n.onlyAsStored && !runnable(parts) {
		for _, p := range parts {
			lacks = append(lacks, p.lacks(p.Blobs)...)
		}
	}
	return faultOf(lacks)
}

// Runnable reports whether a client could pull at least one of n's platforms.
func (n *Node) Runnable() bool { return n.Unverified == nil && runnable(n.Parts()) }

// runnable reports whether one platform is complete. An attestation alone is not enough.
func runnable(parts []Part) bool {
	forPlatforms := slices.ContainsFunc(parts, Part.ForPlatform)
	return slices.ContainsFunc(parts, func(p Part) bool {
		return p.Complete() && len(p.Children) == 0 && (p.ForPlatform() || !forPlatforms)
	})
}

// faultOf gives the gravest cause, with all that it is the cause of.
func faultOf(lacks []lack) error {
	if len(lacks) == 0 {
		return nil
	}
	gravest := lacks[max(0, slices.IndexFunc(lacks, func(l lack) bool { return !Absent(l.err) }))]
	var names []string
	for _, l := range lacks {
		if l.err.Error() == gravest.err.Error() && !slices.Contains(names, l.what) {
			names = append(names, l.what)
		}
	}
	fault := problem.New("", "%s: %w", problem.List(names), problem.Of(gravest.err).About(""))
	if fault.Kind == problem.Absent {
		return fault.Fix("ask its owner to push it again, or leave that platform out of platforms")
	}
	return fault
}

// Findings returns what n's upstream did not give, as its record is to keep it.
func (n *Node) Findings() store.Findings {
	findings := store.Findings{Warnings: slices.Clone(n.Record.Warnings)}
	for _, e := range n.Children {
		if e.To != nil && (Part{Node: e.To, edge: e}).absent() {
			findings.Absent = append(findings.Absent, e.Digest)
		}
	}
	if err := n.referrersFault(); err != nil {
		findings.Warnings = append(findings.Warnings, problem.Of(err))
	}
	return findings
}

// referrersFault returns why a referrer of n or of its parts could not be had from an upstream.
// A failure that may pass comes first.
func (n *Node) referrersFault() error {
	if len(n.Children)+len(n.ownEdges()) == 0 {
		return nil
	}
	var first error
	for _, part := range n.reach(map[*Node]bool{}, (*Node).ownOut, func(e *Edge) bool { return e.Kind == Child || e.Kind == Referrer }) {
		for _, e := range part.ownEdges() {
			if e.Kind != Referrer {
				continue
			}
			if err := e.Fault(); err != nil && !store.Lost(err) && (first == nil || problem.KindOf(err) == problem.Temporary) {
				first = err
			}
		}
	}
	if first == nil {
		return nil
	}
	return fmt.Errorf("some of its signatures or attestations may be missing: %w", first)
}
