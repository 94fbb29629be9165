package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unique"

	"github.com/distribution/distribution/v3/manifest/manifestlist"
	"github.com/distribution/distribution/v3/manifest/schema2"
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

// ParseManifest reads raw, which must match the digest want unless that is empty.
func ParseManifest(raw []byte, want digest.Digest) (*Manifest, error) {
	if len(raw) > MaxManifestSize {
		return nil, fmt.Errorf("the manifest is larger than the limit of %d MiB", MaxManifestSize>>20)
	}
	var parsed struct {
		Manifest
		SchemaVersion int `json:"schemaVersion"`

		// The stock registry takes anything in these, so what makes no sense is left out.
		ArtifactType optional[string]             `json:"artifactType"`
		Subject      optional[ocispec.Descriptor] `json:"subject"`
		Annotations  optional[map[string]string]  `json:"annotations"`
	}
	if err := json.Unmarshal(raw, &parsed); err != nil {
		return nil, fmt.Errorf("the manifest is not valid JSON: %w", err)
	}
	m := new(parsed.Manifest) // a copy, or a cache would keep all of parsed
	m.ArtifactType, m.Annotations = parsed.ArtifactType.value, parsed.Annotations.value
	if ValidateDigest(parsed.Subject.value.Digest) == nil {
		m.Subject = new(parsed.Subject.value)
	}
	if m.Config != nil && len(m.Children) == 0 {
		m.Children = nil // an empty list leaves no doubt what this is
	}
	switch {
	case parsed.SchemaVersion == 1:
		return nil, errors.New("the manifest is in Docker's schema 1, which current clients refuse; push the image again with a current client")
	case parsed.SchemaVersion != 2:
		return nil, fmt.Errorf("the manifest has schemaVersion %d, not 2", parsed.SchemaVersion)
	case m.Config != nil && m.Children != nil, m.Config == nil && m.Children == nil && m.MediaType == "":
		return nil, errors.New("the manifest must have either a config or a list of manifests")
	}
	if err := m.identify(raw, want); err != nil {
		return nil, err
	}
	if m.IsIndex() {
		m.partChildren()
	}
	m.shareMediaTypes()
	return m, m.checkDescriptors()
}

// shareMediaTypes saves a cache a copy of each for every layer.
func (m *Manifest) shareMediaTypes() {
	share := func(mediaType *string) { *mediaType = unique.Make(*mediaType).Value() }
	share(&m.MediaType)
	if m.Config != nil {
		share(&m.Config.MediaType)
	}
	for _, list := range [][]ocispec.Descriptor{m.Layers, m.Children} {
		for i := range list {
			share(&list[i].MediaType)
		}
	}
}

var blobMediaType = regexp.MustCompile(`\.(layer|rootfs|cacheconfig)\.`)

// partChildren moves what is no manifest from an index's Children to its Layers.
// BuildKit's build cache is an index of layers.
func (m *Manifest) partChildren() {
	listed := m.Children
	m.Children, m.Layers = nil, nil
	for _, desc := range listed {
		if blobMediaType.MatchString(desc.MediaType) {
			m.Layers = append(m.Layers, desc)
		} else {
			m.Children = append(m.Children, desc)
		}
	}
}

// optional is a JSON value that stays zero if it has the wrong type.
type optional[T any] struct{ value T }

func (o *optional[T]) UnmarshalJSON(raw []byte) error {
	var value T
	if json.Unmarshal(raw, &value) == nil {
		o.value = value
	}
	return nil
}

func (m *Manifest) identify(raw []byte, want digest.Digest) error {
	algorithm := digest.Canonical
	if want != "" {
		if err := ValidateDigest(want); err != nil {
			return fmt.Errorf("digest %q: %w", want, err)
		}
		algorithm = want.Algorithm()
	}
	got := algorithm.FromBytes(raw)
	m.Raw = raw
	m.Digest = cmp.Or(want, got) // the caller keeps want anyway
	if m.Digest != got {
		return fmt.Errorf("%w: expected %s, got %s", ErrMismatch, want, got)
	}
	// Only OCI lets the media type be left out, and distribution's layout does not keep it.
	oci, docker := ocispec.MediaTypeImageManifest, schema2.MediaTypeManifest
	if m.IsIndex() {
		oci, docker = ocispec.MediaTypeImageIndex, manifestlist.MediaTypeManifestList
	}
	if m.MediaType = cmp.Or(m.MediaType, oci); m.MediaType != oci && m.MediaType != docker {
		return fmt.Errorf("the manifest has the media type %q, where its fields call for %s", m.MediaType, oci)
	}
	return nil
}

func (m *Manifest) checkDescriptors() error {
	if !m.IsIndex() {
		m.Config.Size = max(m.Config.Size, 0)
	}
	for _, list := range [][]ocispec.Descriptor{m.Layers, m.Children} {
		for i := range list {
			list[i].Size = max(list[i].Size, 0) // some builders write -1 for a size that they do not know
		}
	}
	for _, d := range m.Digests() {
		if err := ValidateDigest(d); err != nil {
			return fmt.Errorf("the manifest refers to %q: %w", d, err)
		}
	}
	return nil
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
