package graph

import (
	"cmp"
	"fmt"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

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
