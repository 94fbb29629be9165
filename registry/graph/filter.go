package graph

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// Filter says how far a walk goes. The zero value takes everything.
type Filter struct {
	// Platforms are those whose layers are wanted. None means all. Other platforms keep their
	// manifests and configs, since ctr pull reads them all.
	Platforms []ocispec.Platform
	// ForClient is for what is pulled through. Just the layers of Platforms are wanted, even
	// if that is none, and an index may lack any child.
	ForClient bool

	// OtherPlatform, if set, is called before a manifest of a root is read that only platforms
	// outside Platforms need. Its error becomes the manifest's, and may be [ErrDeferred].
	OtherPlatform func(context.Context, digest.Digest) error
	// Only, if set, holds the kinds of edge to follow.
	Only []Kind
	// Excused follows the edges to the images that a chart does without, too.
	Excused bool
	// Repository says where an image is kept that a Carvel bundle lists.
	Repository func(naming.Image) string
	// NeedsSignature, if set, says in which repositories such an image needs its referrers too.
	NeedsSignature func(repo string) bool
	// KeepConfigs keeps each config that the walk reads, so that a copy need not download it again.
	KeepConfigs bool
	// Hold, if set, is told of content before it is looked for.
	Hold func(...digest.Digest)
}

// Only returns the filter that follows edges of these kinds and no others.
func Only(kinds ...Kind) Filter { return Filter{Only: append([]Kind{}, kinds...)} }

func (f Filter) follows(kind Kind) bool { return f.Only == nil || slices.Contains(f.Only, kind) }
