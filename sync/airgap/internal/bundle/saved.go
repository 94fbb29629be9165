package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// savedManifest lists the images in Docker's own layout, which has no manifest that a
// registry could serve. See https://github.com/moby/docker-image-spec/blob/v1.3.1/spec.md.
// go-containerregistry's reader opens the file again for each entry, and compresses the layers.
const savedManifest = "manifest.json"

const maxSavedConfigSize = 8 << 20

var (
	// savedFile matches the configs and layers in that layout, as Docker, skopeo, crane, Jib and rules_oci name them.
	savedFile = regexp.MustCompile(`^((sha256:|blobs/sha256/)?[0-9a-f]{64}(\.json|\.tar|\.tar\.gz|\.tgz|/layer\.tar)?|config\.json)$`)

	hexDigest = regexp.MustCompile(`[0-9a-f]{64}`)
)

type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func (s savedImage) String() string {
	if len(s.RepoTags) == 0 {
		return fmt.Sprintf("the image with the config %.100q", s.Config)
	}
	return fmt.Sprintf("the image %.200q", s.RepoTags[0])
}

func (b Blob) descriptor(mediaType string) ocispec.Descriptor {
	return ocispec.Descriptor{MediaType: mediaType, Digest: b.Digest, Size: b.Size}
}

// manifestFor wraps the saved bytes as they are, so the image keeps its ID.
func (a *archive) manifestFor(ctx context.Context, image savedImage) (digest.Digest, error) {
	config, diffIDs, err := a.savedConfig(ctx, image.Config)
	if err != nil {
		return "", err
	}
	if len(diffIDs) != len(image.Layers) {
		return "", damagedf("its %s lists %d layers where the image's config has %d", savedManifest, len(image.Layers), len(diffIDs))
	}
	layers := make([]ocispec.Descriptor, len(diffIDs))
	for i, name := range image.Layers {
		layers[i], err = a.savedLayer(ctx, name, diffIDs[i])
		if err != nil {
			return "", err
		}
	}
	return a.addManifest(ctx, config, layers)
}

func (a *archive) addManifest(ctx context.Context, config Blob, layers []ocispec.Descriptor) (digest.Digest, error) {
	content, err := json.Marshal(ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageManifest,
		Config:    config.descriptor(ocispec.MediaTypeImageConfig),
		Layers:    layers,
	})
	if err != nil {
		return "", err
	}
	manifest, err := a.add(ctx, content)
	return manifest.Digest, err
}

func (a *archive) savedBlob(name string) (storedBlob, error) {
	blob, ok := a.blobAt(name)
	if !ok {
		return blob, damagedf("its %s lists %.100q, which it does not hold", savedManifest, name)
	}
	return blob, nil
}

func (a *archive) savedConfig(ctx context.Context, name string) (config Blob, diffIDs []digest.Digest, err error) {
	blob, err := a.savedBlob(name)
	if err != nil {
		return config, nil, err
	}
	if hexDigest.MatchString(name) && !strings.Contains(name, blob.Digest.Encoded()) {
		return config, nil, damagedf("its config %.100q does not match that digest", name)
	}
	content, err := a.content(ctx, name, blob.Blob, maxSavedConfigSize)
	if err != nil {
		return config, nil, err
	}
	var image struct{ RootFS ocispec.RootFS }
	err = decodeJSON(name, content, &image)
	return blob.Blob, image.RootFS.DiffIDs, err
}

// savedLayer returns the descriptor of a layer in Docker's layout. It reads the layer again only if that is
// compressed, and its name is not its digest.
func (a *archive) savedLayer(ctx context.Context, name string, diffID digest.Digest) (ocispec.Descriptor, error) {
	layer, err := a.savedBlob(name)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	if layer.Digest == diffID {
		return layer.descriptor(ocispec.MediaTypeImageLayer), nil
	}
	mediaType, pullable := layerTypes[layer.compression]
	if layer.compression != uncompressed && pullable && strings.Contains(name, layer.Digest.Encoded()) {
		return layer.descriptor(mediaType), nil
	}
	tar, err := a.decompressedBlob(ctx, layer)
	switch {
	case err != nil:
		return ocispec.Descriptor{}, err
	case tar.Digest != diffID:
		return ocispec.Descriptor{}, damagedf("its layer %.100q does not match the image's config", name)
	case pullable:
		return layer.descriptor(mediaType), nil
	}
	desc := tar.descriptor(ocispec.MediaTypeImageLayer)
	return desc, a.decompress(ctx, layer, func(content io.Reader) error { return a.sink.Put(ctx, desc, content) })
}

// decompressedBlob returns the digest and the size of the tar in a layer. One that ends early has no digest.
func (a *archive) decompressedBlob(ctx context.Context, layer storedBlob) (tar Blob, err error) {
	if layer.compression == uncompressed {
		return layer.Blob, nil
	}
	digester := digest.Canonical.Digester()
	err = a.decompress(ctx, layer, func(content io.Reader) (err error) {
		tar.Size, err = io.Copy(digester.Hash(), content)
		return err
	})
	if errors.Is(err, ErrIncomplete) {
		return Blob{}, nil
	}
	tar.Digest = digester.Digest()
	return tar, err
}

func (a *archive) decompress(ctx context.Context, layer storedBlob, read func(io.Reader) error) error {
	packed, err := a.sink.Open(ctx, layer.Digest)
	if err != nil {
		return err
	}
	defer packed.Close()
	stream, err := decompressed(packed)
	if err != nil {
		return err
	}
	defer stream.Close()
	return read(countingReader{stream, &byteCounter{ctx: ctx}})
}
