// Package graph models what needs what. [Walk] builds a graph from roots and a [Source].
// Verifying is [Graph.Missing], syncing, exporting and importing are [Copy], collecting and
// removing are [Node.Reach], and "why is this here" is [Graph.Dependents].
package graph

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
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

// Kind says how one thing leads to another.
type Kind string

// The kinds of edge. That of a root is "".
const (
	Child       Kind = "child"    // a manifest that an index lists
	Referrer    Kind = "referrer" // a signature, an attestation or an SBOM
	Variant     Kind = "variant"  // a chart as it is rewritten for one address
	Dependency  Kind = "dependency"
	Image       Kind = "image"
	CarvelImage Kind = "carvelImage" // an image that a Carvel bundle lists
	NestedChart Kind = "nestedChart" // a chart that another one's render installs
)

// Part reports whether the edge leads to a part of a thing, and not to another thing that it needs.
func (k Kind) Part() bool { return k == Child || k == Referrer || k == Variant }

// Edge is a name, and the manifest that it leads to.
type Edge struct {
	Kind Kind
	Repo string
	// Version names a chart, and may be a range. Else Digest names the manifest, or else Tag.
	Version string
	Digest  digest.Digest
	Tag     string
	// Pin is the digest that Tag must lead to.
	Pin digest.Digest

	// The reason for the edge is in the one of these that its kind has.
	Image      *store.NeededImage
	Dependency *store.Dependency
	Target     string // of a variant

	// From is nil for a root. To is nil if the name leads nowhere, and Err then says why.
	From, To *Node
	Err      error

	need     need
	root     *Root // the first that led here
	depth    int   // how many edges of this kind lead up to it
	platform *ocispec.Platform
	index    bool          // whether a child is listed as one
	attests  digest.Digest // the image that a child is BuildKit's attestation of
}

// need says how much it matters that something is stored. Where roots differ, the highest counts.
type need int

const (
	unneeded need = iota
	optional
	required
)

// String says what the edge leads to, and why.
func (e *Edge) String() string {
	switch e.Kind {
	case Image:
		if e.Image.Guessed {
			return fmt.Sprintf("image %s (%s, a part of its name was guessed, from %s)", e.Image.Image, e.Image.Kind, e.Image.From)
		}
		return fmt.Sprintf("image %s (%s, from %s)", e.Image.Image, e.Image.Kind, e.Image.From)
	case CarvelImage:
		if e.beside() {
			return fmt.Sprintf("listed image %s in %s", e.Image.Image, e.Repo)
		}
		return "listed image " + e.Image.Image
	case Dependency:
		return fmt.Sprintf("dependency %s %s", e.Dependency.Name, e.Version)
	case NestedChart:
		return fmt.Sprintf("nested chart %s %s", e.Dependency.Name, e.Version)
	case Variant:
		return "its copy for " + e.Target
	case Referrer:
		return "its signature or attestation " + cmp.Or(e.Tag, e.Digest.String())
	default:
		return "manifest " + e.Digest.String()
	}
}

// Excused reports whether the edge only tells of an image that the chart does without.
func (e *Edge) Excused() bool { return e.Image != nil && e.Image.Excuse != "" }

// Node is a manifest in a repository.
type Node struct {
	store.Ref
	// Source has its content.
	Source Repository
	// Err says why it cannot be had, or was not copied. MediaType is "" if it was never read.
	Err       error
	MediaType string
	Size      int64
	Subject   digest.Digest
	// Blobs begins with the config, unless the node is an index.
	Blobs []*Blob
	Index bool
	// Archive is set for a chart, and Version where a source has named it by one.
	Archive *Blob
	Version string
	// File is set for a plain file.
	File *store.File

	Record    store.Record
	RecordErr error
	// Signers and Unverified are what a check of its signatures has found, if a rule is for it.
	Signers    []Signer
	Unverified error
	// Tags are those by which the walk came to it.
	Tags []store.Tag
	// Part is set by [Copy] for each of the [Parts] of what it sends.
	Part bool

	Children []*Edge
	Edges    []*Edge // all the others

	firstImage   int  // in Edges, where those to images come last
	layers       need // optional means that they count only if all are stored
	onlyAsStored bool // some of its platforms may be absent, but not all
	load         sync.Once
	config       parallel.Result[imageConfig]
	expanded     []Kind
}

// Blob is a config or a layer. [Graph.Check] sets its true size, or why it is not there.
type Blob struct {
	ocispec.Descriptor
	Err error

	held bool // whether a source has it, though it may be foreign
	read bool // whether the walk has read and verified all its bytes, as many as Size says
}

// WasRead reports whether the walk has had all of the blob from its source, and verified that.
func (b *Blob) WasRead() bool { return b.read }

// Node returns the node of a manifest, or nil.
func (g *Graph) Node(ref store.Ref) *Node { return g.nodes[ref] }

// Len counts the nodes.
func (g *Graph) Len() int { return len(g.nodes) }

// Nodes returns them all, sorted.
func (g *Graph) Nodes() []*Node {
	return slices.SortedFunc(maps.Values(g.nodes), func(a, b *Node) int { return a.Compare(b.Ref) })
}

// Names returns what people call n: a file's URL, each of its tags, or else its version or its digest.
func (n *Node) Names() []string {
	if url := n.FileURL(); url != "" && len(n.Tags) == 0 {
		return []string{url + " (replaced)"}
	} else if url != "" {
		return []string{url}
	}
	var names []string
	for _, tag := range n.Tags {
		names = append(names, n.Repo+":"+tag.Name)
	}
	switch {
	case len(names) > 0:
		return names
	case n.Version != "":
		return []string{n.Repo + ":" + naming.Tag(n.Version)}
	default:
		return []string{n.String()}
	}
}

// FileURL returns that of a plain file, even if its manifest is lost, or else "".
func (n *Node) FileURL() string {
	switch {
	case n.File != nil:
		return n.File.Name.String()
	case n.Record.File != nil:
		return n.Record.File.URL
	}
	return ""
}

// Own reports whether n is the user's own chart, which is in no repository and is never copied.
func (n *Node) Own() bool { return n.Repo == "" }

// HasOwnTag reports whether n has a tag that does more than tie it to its subject.
func (n *Node) HasOwnTag() bool {
	return slices.ContainsFunc(n.Tags, func(tag store.Tag) bool { return !naming.AttachmentTag(tag.Name) })
}

// Attachment reports whether n is a signature or another referrer.
func (n *Node) Attachment() bool { return n.Subject != "" || len(n.Tags) > 0 && !n.HasOwnTag() }

// Identity returns what the config knows the chart n by.
func (n *Node) Identity() config.ChartVersion {
	return config.ChartVersion{Version: n.Version, Manifest: n.Digest, Archive: n.Archive.Digest}
}

// Out yields each edge that leads from n to a node that it has or needs.
func (n *Node) Out() iter.Seq[*Edge] { return n.leading(n.Children, n.Edges) }

// Dependencies is [Node.Out] for those of a chart.
func (n *Node) Dependencies() iter.Seq[*Edge] {
	return n.leading(slices.DeleteFunc(slices.Clone(n.ownEdges()), func(e *Edge) bool { return e.Kind != Dependency }))
}

// ownEdges leaves out those to images. Each root adds its own of them, and one chart can have thousands of roots.
func (n *Node) ownEdges() []*Edge { return n.Edges[:n.firstImage] }

func (n *Node) ownOut() iter.Seq[*Edge] { return n.leading(n.Children, n.ownEdges()) }

func (n *Node) leading(lists ...[]*Edge) iter.Seq[*Edge] {
	return func(yield func(*Edge) bool) {
		for _, edges := range lists {
			for _, e := range edges {
				if e.To != nil && e.To != n && !e.Excused() && !yield(e) {
					return
				}
			}
		}
	}
}

// Reach returns n and the nodes that it leads to, less those in seen, and adds them to seen.
// Each comes before all that it leads to; a cycle is cut where it closes. follow may be nil.
func (n *Node) Reach(seen map[*Node]bool, follow func(*Edge) bool) []*Node {
	return n.reach(seen, (*Node).Out, follow)
}

func (n *Node) reach(seen map[*Node]bool, out func(*Node) iter.Seq[*Edge], follow func(*Edge) bool) []*Node {
	var found []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for e := range out(n) {
			if follow == nil || follow(e) {
				visit(e.To)
			}
		}
		found = append(found, n)
	}
	visit(n)
	slices.Reverse(found)
	return found
}

// Dependents returns the edges that lead to each node from another.
func (g *Graph) Dependents() map[*Node][]*Edge {
	dependents := map[*Node][]*Edge{}
	for _, n := range g.Nodes() {
		for e := range n.Out() {
			dependents[e.To] = append(dependents[e.To], e)
		}
	}
	return dependents
}

// ChartRecord returns what is to be recorded of a chart in another store, or nil. Each
// dependency has the version that the walk found for it.
func (n *Node) ChartRecord() *store.ChartRecord {
	if n.Record.Chart == nil {
		return nil
	}
	record := *n.Record.Chart
	record.Variants = nil
	record.Dependencies = nil
	for _, d := range n.Record.Chart.Dependencies {
		for e := range n.Out() {
			if e.Kind == Dependency && *e.Dependency == d {
				d.Version = e.To.Version
			}
		}
		if !slices.Contains(record.Dependencies, d) {
			record.Dependencies = append(record.Dependencies, d)
		}
	}
	return &record
}

// Charts returns a chart and those of its dependencies, at any depth, that can be read.
func (n *Node) Charts() []*Node {
	return n.reach(map[*Node]bool{}, (*Node).Dependencies, func(e *Edge) bool { return e.To.Archive != nil })
}
