package store

import (
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// MaxManifestSize is the largest manifest that the store takes.
const MaxManifestSize = 4 << 20

// Manifest is an image manifest or an index, in OCI's or Docker's form. It is shared
// between readers and must not be changed.
type Manifest struct {
	Digest digest.Digest `json:"-"`
	Raw    []byte        `json:"-"`

	MediaType    string               `json:"mediaType"`
	ArtifactType string               `json:"artifactType"`
	Config       *ocispec.Descriptor  `json:"config"`
	Layers       []ocispec.Descriptor `json:"layers"`
	Children     []ocispec.Descriptor `json:"manifests"`
	Subject      *ocispec.Descriptor  `json:"subject"`
	Annotations  map[string]string    `json:"annotations"`
}

// IsIndex reports whether m lists other manifests.
func (m *Manifest) IsIndex() bool { return m.Config == nil }

// Blobs returns the config and the layers.
func (m *Manifest) Blobs() []ocispec.Descriptor {
	if m.IsIndex() {
		return m.Layers
	}
	return slices.Concat([]ocispec.Descriptor{*m.Config}, m.Layers)
}

// Digests returns m's own digest, and that of each blob and child.
func (m *Manifest) Digests() []digest.Digest {
	digests := append(make([]digest.Digest, 0, 2+len(m.Layers)+len(m.Children)), m.Digest)
	if !m.IsIndex() {
		digests = append(digests, m.Config.Digest)
	}
	for _, list := range [][]ocispec.Descriptor{m.Layers, m.Children} {
		for _, desc := range list {
			digests = append(digests, desc.Digest)
		}
	}
	return digests
}

// Descriptor describes m as the referrers API lists it.
func (m *Manifest) Descriptor() ocispec.Descriptor {
	desc := ocispec.Descriptor{
		MediaType:    m.MediaType,
		Digest:       m.Digest,
		Size:         int64(len(m.Raw)),
		ArtifactType: m.ArtifactType,
		Annotations:  m.Annotations,
	}
	if desc.ArtifactType == "" && !m.IsIndex() {
		desc.ArtifactType = m.Config.MediaType
	}
	return desc
}

// Foreign reports whether a layer is served from elsewhere, as Windows base layers are.
func Foreign(layer ocispec.Descriptor) bool { return len(layer.URLs) > 0 }

// memory estimates what m costs to keep, parsed and raw.
func (m *Manifest) memory() int { return 512 + 3*len(m.Raw) }
