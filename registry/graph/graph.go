// Package graph models what needs what. [Walk] builds a graph from roots and a [Source].
// Verifying is [Graph.Missing], syncing, exporting and importing are [Copy], collecting and
// removing are [Node.Reach], and "why is this here" is [Graph.Dependents].
package graph

import (
	"maps"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Graph is the manifests that some roots lead to.
type Graph struct {
	Roots []*Root

	source Source
	filter Filter

	mu          sync.Mutex // guards nodes, and the fields of a node that edges add to
	nodes       map[store.Ref]*Node
	carvelLists parallel.Once[digest.Digest, []naming.Image]
}

// Root is something that is wanted for its own sake. Several can want one chart, each with
// the images of its own render.
type Root struct {
	Edge
	// By says who wants it: a line of the config, a lock, an import, a push or a client.
	By string
	// Subject is what a report calls it.
	Subject string

	// Needs are a chart's images and nested charts. With Recorded, the walk adds those in its record.
	Needs    store.Needs
	Recorded bool
	// Pinned means that each image must be at the digest that Needs gives it.
	Pinned bool
	// Unknown says why the needs could not be worked out, if they could not.
	Unknown error
	// Unselected means that it is only there. Its images count for the platforms that are
	// stored, and what it needs and lacks is a warning.
	Unselected bool
	// InSource means that By is a line of a source, which is then given for the chart's images too.
	InSource bool
	// Incidental means that it is to be checked, but is only there for something else.
	Incidental bool
	// Warnings are about the root's name.
	Warnings []*problem.Error

	// Found, if set, is used in place of the source's answer.
	Found *Found
	// Images has an edge for each image of Needs, once the root is walked.
	Images []*Edge
}

// SourceImage reports whether the root is an image that a source names, and that is judged as a chart's is.
func (r *Root) SourceImage() bool { return r.Image != nil && r.Image.Kind != "" }

// Node returns the node of a manifest, or nil.
func (g *Graph) Node(ref store.Ref) *Node { return g.nodes[ref] }

// Len counts the nodes.
func (g *Graph) Len() int { return len(g.nodes) }

// Nodes returns them all, sorted.
func (g *Graph) Nodes() []*Node {
	return slices.SortedFunc(maps.Values(g.nodes), func(a, b *Node) int { return a.Compare(b.Ref) })
}
