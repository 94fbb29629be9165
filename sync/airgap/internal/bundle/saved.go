package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path"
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

// savedFile matches the configs and layers in that layout, as Docker, skopeo, crane and Jib name them.
var savedFile = regexp.MustCompile(`^((sha256:)?[0-9a-f]{64}(\.json|\.tar|\.tar\.gz|\.tgz|/layer\.tar)?|config\.json)$`)

type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// saved makes a manifest for each image in Docker's layout.
func (a *archive) saved(ctx context.Context) (images []Listed, err error) {
	content, ok := a.lists[savedManifest]
	if !ok {
		return nil, nil
	}
	var list []savedImage
	if err := decodeJSON(savedManifest, content, &list); err != nil {
		return nil, err
	}
	for _, image := range list {
		raw, err := a.manifestFor(ctx, image)
		if err != nil {
			return nil, err
		}
		d, err := a.sink.Add(ctx, int64(len(raw)), bytes.NewReader(raw))
		if err != nil {
			return nil, err
		}
		if len(image.RepoTags) == 0 {
			images = append(images, Listed{Digest: d})
		}
		for _, name := range image.RepoTags {
			images = append(images, Listed{Name: name, Digest: d})
		}
	}
	return images, nil
}

// manifestFor wraps the saved bytes as they are, so the image keeps its ID.
func (a *archive) manifestFor(ctx context.Context, image savedImage) ([]byte, error) {
	config, diffIDs, err := a.savedConfig(ctx, image.Config)
	if err != nil {
		return nil, err
	}
	if len(diffIDs) != len(image.Layers) {
		return nil, damagedf("its %s lists %d layers where the image's config has %d", savedManifest, len(image.Layers), len(diffIDs))
	}
	m := ocispec.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Config: config, Layers: []ocispec.Descriptor{}}
	for i, name := range image.Layers {
		layer, err := a.savedBlob(name)
		if err == nil {
			err = a.checkLayer(ctx, name, layer, diffIDs[i])
		}
		if err != nil {
			return nil, err
		}
		m.Layers = append(m.Layers, layer)
	}
	return json.Marshal(m)
}

func (a *archive) savedBlob(name string) (ocispec.Descriptor, error) {
	name = path.Clean(name)
	if target, ok := a.links[name]; ok {
		name = target
	}
	blob, ok := a.blobs[name]
	if !ok {
		return blob, damagedf("its %s lists %.100q, which it does not hold", savedManifest, name)
	}
	return blob, nil
}

func (a *archive) savedConfig(ctx context.Context, name string) (desc ocispec.Descriptor, diffIDs []digest.Digest, err error) {
	if desc, err = a.savedBlob(name); err != nil {
		return desc, nil, err
	}
	if path.Base(name) != "config.json" && !strings.Contains(name, desc.Digest.Encoded()) {
		return desc, nil, damagedf("its config %.100q does not match that digest", name)
	}
	blob, err := a.sink.Open(ctx, desc.Digest)
	if err != nil {
		return desc, nil, err
	}
	defer blob.Close()
	content, err := entry{Reader: blob, name: name, size: desc.Size}.bytes(maxSavedConfigSize)
	if err != nil {
		return desc, nil, err
	}
	var config struct{ RootFS ocispec.RootFS }
	err = decodeJSON(name, content, &config)
	desc.MediaType = ocispec.MediaTypeImageConfig
	return desc, config.RootFS.DiffIDs, err
}

// checkLayer reads a layer again only if it is compressed, and its name is not its digest.
func (a *archive) checkLayer(ctx context.Context, name string, layer ocispec.Descriptor, diffID digest.Digest) error {
	compressed := layer.MediaType != ocispec.MediaTypeImageLayer
	if layer.Digest == diffID && !compressed || compressed && strings.Contains(name, layer.Digest.Encoded()) {
		return nil
	}
	if compressed {
		got, err := a.unpackedDigest(ctx, layer.Digest)
		if err == nil && got == diffID || err != nil && !errors.Is(err, ErrIncomplete) {
			return err
		}
	}
	return damagedf("its layer %.100q does not match the image's config", name)
}

func (a *archive) unpackedDigest(ctx context.Context, d digest.Digest) (digest.Digest, error) {
	blob, err := a.sink.Open(ctx, d)
	if err != nil {
		return "", err
	}
	defer blob.Close()
	stream, err := unpacked(blob)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	return digest.FromReader(gauged{stream, &gauge{ctx: ctx}})
}
