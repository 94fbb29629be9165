package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"unique"

	"github.com/distribution/distribution/v3/manifest/manifestlist"
	"github.com/distribution/distribution/v3/manifest/schema2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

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
	m.ArtifactType = parsed.ArtifactType.value
	m.Annotations = parsed.Annotations.value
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
		m.splitChildren()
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

// splitChildren moves what is no manifest from an index's Children to its Layers.
// BuildKit's build cache is an index of layers.
func (m *Manifest) splitChildren() {
	listed := m.Children
	m.Children = nil
	m.Layers = nil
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
	oci := ocispec.MediaTypeImageManifest
	docker := schema2.MediaTypeManifest
	if m.IsIndex() {
		oci = ocispec.MediaTypeImageIndex
		docker = manifestlist.MediaTypeManifestList
	}
	m.MediaType = cmp.Or(m.MediaType, oci)
	if m.MediaType != oci && m.MediaType != docker {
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
