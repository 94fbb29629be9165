package mirror

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/filetree"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

type artifactKey struct {
	imageKey
	mediaType string
}

// unpacked is the files of an OCI artifact, and the digest that its name leads to.
type unpacked struct {
	files  fs.FS
	digest digest.Digest
}

// Artifact returns the files of a stored OCI artifact as Flux reads an OCIRepository: from the first
// layer, or the first of mediaType if that is set. They are safe for concurrent use.
func (a *Archives) Artifact(ctx context.Context, ref naming.Image, mediaType, _ string) (fs.FS, digest.Digest, error) {
	u, err := a.storedArtifact(ctx, ref, mediaType)
	if errors.Is(err, store.ErrNotFound) {
		return nil, "", notFetched("artifact " + ref.String())
	}
	return u.files, u.digest, about("artifact "+ref.String(), err)
}

func (a *Archives) storedArtifact(ctx context.Context, ref naming.Image, mediaType string) (unpacked, error) {
	edge := &graph.Edge{Repo: a.cfg.Names().Repository(ref), Tag: ref.Tag, Digest: ref.Digest}
	found, err := graph.Stored(a.store).Resolve(ctx, edge)
	if err != nil {
		return unpacked{}, err
	}
	return a.unpack(ctx, found.Repository, found.Digest, mediaType)
}

// Artifact is [Archives.Artifact] for what ref leads to upstream. It downloads only what the store lacks, and
// stores nothing. If the upstream fails and there is a stored copy, there is both a result and an error.
func (s *Session) Artifact(ctx context.Context, ref naming.Image, mediaType, namedBy string) (fs.FS, digest.Digest, error) {
	if !s.fetches(ref) {
		return s.Archives.Artifact(ctx, ref, mediaType, namedBy)
	}
	u, err := s.artifacts.Do(artifactKey{imageKey{ref, namedBy}, mediaType}, func() (unpacked, error) {
		current, err := s.fetchArtifact(ctx, ref, mediaType, namedBy)
		if err == nil {
			return current, nil
		}
		earlier, _ := s.storedArtifact(ctx, ref, mediaType)
		return earlier, about("artifact "+ref.String(), err)
	})
	return u.files, u.digest, err
}

func (s *Session) fetchArtifact(ctx context.Context, ref naming.Image, mediaType, namedBy string) (unpacked, error) {
	registry := s.registry(ref, namedBy)
	if ref.Digest != "" {
		return s.unpack(ctx, registry, ref.Digest, mediaType)
	}
	m, err := registry.Current(ctx, ref.Tag)
	if err != nil {
		return unpacked{}, err
	}
	return s.unpack(ctx, registry, m.Digest, mediaType)
}

func (a *Archives) unpack(ctx context.Context, from graph.Repository, d digest.Digest, mediaType string) (unpacked, error) {
	layer, err := contentLayer(ctx, from, d, mediaType)
	if err != nil {
		return unpacked{}, err
	}
	if err := a.reading.Acquire(ctx, 1); err != nil {
		return unpacked{}, err
	}
	defer a.reading.Release(1)
	archive, err := graph.ReadBlob(ctx, from, layer, filetree.MaxArchive)
	if err != nil {
		return unpacked{}, problem.New("", "its layer: %w", err)
	}
	files, err := filetree.Untar(bytes.NewReader(archive))
	if err != nil {
		return unpacked{}, problem.New("", "its layer: %w", err).Fix("push it with flux push artifact, or choose another layer with layerSelector")
	}
	return unpacked{files: files, digest: d}, nil
}

func contentLayer(ctx context.Context, from graph.Repository, d digest.Digest, mediaType string) (ocispec.Descriptor, error) {
	m, err := from.Manifest(ctx, d)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	if child := slices.IndexFunc(m.Children, forDefaultPlatform); child >= 0 {
		m, err = from.Manifest(ctx, m.Children[child].Digest)
		if err != nil {
			return ocispec.Descriptor{}, err
		}
	}
	for _, layer := range m.Layers {
		if mediaType == "" || layer.MediaType == mediaType {
			return layer, nil
		}
	}
	if len(m.Layers) == 0 {
		return ocispec.Descriptor{}, problem.New("", "it has no layer").Fix("check its name and tag")
	}
	return ocispec.Descriptor{}, problem.New("", "it has no layer of the type %s", mediaType).Fix("check layerSelector")
}

// forDefaultPlatform picks from an index as Flux does, by go-containerregistry's default.
func forDefaultPlatform(child ocispec.Descriptor) bool {
	return child.Platform == nil || child.Platform.OS == "linux" && child.Platform.Architecture == "amd64"
}
