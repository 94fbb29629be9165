package graph

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/distribution/distribution/v3/manifest/schema2"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/imgpkg"
	"github.com/atoll/atoll/registry/store"
)

// Bounds on a Carvel bundle, with the Carvel bundles inside it.
const (
	maxCarvelDepth  = 8
	maxCarvelImages = 10_000
)

// maxImageConfigSize bounds the image configs that are read, not those that are copied.
const maxImageConfigSize = 8 << 20

// imageConfig is what the graph needs of a container image's config.
type imageConfig struct {
	platform *ocispec.Platform
	carvel   bool
}

// readConfig returns the zero value for anything but a container image. With keep, the
// config's descriptor gets its bytes.
func (n *Node) readConfig(ctx context.Context, keep bool) (imageConfig, error) {
	if n.Index || n.MediaType == "" {
		return imageConfig{}, nil
	}
	return n.config.Do(func() (imageConfig, error) { return n.parseConfig(ctx, keep) })
}

func (n *Node) parseConfig(ctx context.Context, keep bool) (imageConfig, error) {
	blob := n.Blobs[0]
	if blob.Size > maxImageConfigSize || blob.MediaType != ocispec.MediaTypeImageConfig && blob.MediaType != schema2.MediaTypeImageConfig {
		return imageConfig{}, nil
	}
	content, err := ReadBlob(ctx, n.Source, blob.Descriptor, maxImageConfigSize)
	if err != nil {
		return imageConfig{}, fmt.Errorf("its config: %w", err)
	}
	blob.read = int64(len(content)) == blob.Size
	if keep {
		blob.Data = content
	}
	var image ocispec.Image
	_ = json.Unmarshal(content, &image) // an artifact may borrow the media type for other bytes
	config := imageConfig{carvel: len(n.Blobs) == 2 && imgpkg.IsBundle(image)}
	if image.OS != "" && image.Architecture != "" {
		config.platform = new(image.Platform)
	}
	return config, nil
}

// ReadPlatform returns the platform that an image's config gives, or nil.
func (n *Node) ReadPlatform(ctx context.Context) *ocispec.Platform {
	config, _ := n.readConfig(ctx, false) // with no config there is no platform
	return config.platform
}

// configOf reads the config that e leads to, if the walk has a use for it: to filter by its
// platform, or because it has the one layer that a Carvel bundle has.
func (g *Graph) configOf(ctx context.Context, e *Edge) (imageConfig, error) {
	useful := len(g.filter.Platforms) > 0 || len(e.To.Blobs) == 2
	if !useful || e.Kind.Part() || !g.filter.follows(CarvelImage) {
		return imageConfig{}, nil
	}
	config, err := e.To.readConfig(ctx, g.filter.KeepConfigs)
	if errors.Is(err, store.ErrNotFound) {
		return config, nil // the check of its blobs says so
	}
	return config, err
}

// beside reports whether the edge leads to a listed image in its Carvel bundle's own
// repository, where imgpkg and kapp-controller look first.
func (e *Edge) beside() bool { return e.Kind == CarvelImage && e.Image.From != "" }

// carvelImages leads to each image that a Carvel bundle lists: under its own name, and
// beside the Carvel bundle.
func (g *Graph) carvelImages(ctx context.Context, s step, config imageConfig) (next []step) {
	n := s.edge.To
	if !config.carvel {
		return nil
	}
	refs, err := g.carvelLists.Do(n.Digest, func() ([]naming.Image, error) { return readCarvelList(ctx, n) })
	if err != nil {
		s.edge.Err = err
		return nil
	}
	if len(refs) == 0 || !g.expands(n, CarvelImage) {
		return nil
	}
	tooDeep := s.edge.Kind == CarvelImage && s.edge.depth+1 == maxCarvelDepth
	if tooDeep || !s.edge.beside() && s.budget.carvelImages.Add(int64(len(refs))) > maxCarvelImages {
		err := fmt.Errorf("the Carvel bundle is past the limits of %d images and %d levels", maxCarvelImages, maxCarvelDepth)
		g.addEdge(s, n, &Edge{Kind: CarvelImage, Image: &store.NeededImage{Image: refs[0].String()}, Err: err, need: required}) // all who come to n must meet it
		return nil
	}
	for _, ref := range refs {
		own := &Edge{Kind: CarvelImage, Repo: g.filter.Repository(ref), Digest: ref.Digest, Image: &store.NeededImage{Image: ref.String()}, need: required}
		next = append(next, g.addEdge(s, n, own))
		if own.Repo != n.Repo {
			beside := &Edge{Kind: CarvelImage, Repo: n.Repo, Digest: ref.Digest, Image: &store.NeededImage{Image: ref.String(), From: n.Repo}, need: required}
			next = append(next, g.addEdge(s, n, beside))
		}
	}
	return next
}

// copyBesideBundle returns the copy beside a Carvel bundle, if e leads to a listed image that never had its own
// name here, or else nil. Only a sync gives it both, and imgpkg needs no more than that copy.
func (g *Graph) copyBesideBundle(ctx context.Context, e *Edge) *Node {
	if e.Kind != CarvelImage || e.Repo == e.From.Repo || e.From.Record.Origin == store.Synced {
		return nil
	}
	if !errors.Is(e.To.Err, store.ErrNotFound) || !e.To.Record.Stored.IsZero() { // one that was lost has left its record behind
		return nil
	}
	if _, err := e.From.Source.Manifest(ctx, e.Digest); err != nil {
		return nil
	}
	return g.node(ctx, e.From.Repo, Found{Repository: e.From.Source, Digest: e.Digest}, 0, &imageLoad{})
}

// ListsImages reports whether the walk has found n, which may be nil, to be a Carvel bundle with images.
func (n *Node) ListsImages() bool {
	return n != nil && slices.ContainsFunc(n.ownEdges(), func(e *Edge) bool { return e.Kind == CarvelImage })
}

func readCarvelList(ctx context.Context, n *Node) ([]naming.Image, error) {
	layer, err := ReadBlob(ctx, n.Source, n.Blobs[1].Descriptor, imgpkg.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", n.Blobs[1].Digest, err)
	}
	return imgpkg.Images(bytes.NewReader(layer))
}

// CarvelImages returns an edge to each image that n lists as a Carvel bundle, at any depth.
func (n *Node) CarvelImages() (edges []*Edge) {
	n.Reach(map[*Node]bool{}, func(e *Edge) bool {
		listed := e.Kind == CarvelImage && !e.beside()
		if listed {
			edges = append(edges, e)
		}
		return listed
	})
	return edges
}
