package upstream

import (
	"cmp"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Media types that image-spec does not name.
const (
	DockerSchema1      = "application/vnd.docker.distribution.manifest.v1+prettyjws"
	DockerManifest     = "application/vnd.docker.distribution.manifest.v2+json"
	DockerManifestList = "application/vnd.docker.distribution.manifest.list.v2+json"
	HelmConfig         = "application/vnd.cncf.helm.config.v1+json"
	HelmChart          = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	HelmProvenance     = "application/vnd.cncf.helm.chart.provenance.v1.prov"
)

// Artifact is a manifest or an index, with everything that it names. Its fields
// say what a push stores; changing them does not change its bytes.
type Artifact struct {
	Config   Blob       // of a manifest
	Layers   []Blob     // of a manifest
	Children []Artifact // of an index

	descriptor ocispec.Descriptor
	data       []byte
	subject    digest.Digest
}

// Raw returns an artifact with exactly these bytes, whatever they hold.
func Raw(mediaType string, data []byte) Artifact {
	return Artifact{descriptor: NewBlob(mediaType, data).Descriptor(), data: data}
}

// Digest returns the digest of the manifest or index.
func (a Artifact) Digest() digest.Digest { return a.descriptor.Digest }

// Bytes returns a copy of the manifest or index.
func (a Artifact) Bytes() []byte { return slices.Clone(a.data) }

// Descriptor returns the artifact as an index lists it: an image with its
// platform, a referrer with its artifact type and annotations.
func (a Artifact) Descriptor() ocispec.Descriptor { return a.descriptor }

// Blobs returns the configs and layers that a registry holds for the artifact,
// at every depth. Foreign layers are not among them.
func (a Artifact) Blobs() []Blob {
	blobs := slices.DeleteFunc(append([]Blob{a.Config}, a.Layers...), func(b Blob) bool {
		return b.digest == "" || len(b.URLs) > 0
	})
	for _, child := range a.Children {
		blobs = append(blobs, child.Blobs()...)
	}
	return blobs
}

// ReferrersTag returns the tag under which a registry without the referrers API
// keeps an Index of the artifact's referrers. Cosign's tags add ".sig", ".att"
// or ".sbom" to it.
func (a Artifact) ReferrersTag() string {
	return a.Digest().Algorithm().String() + "-" + a.Digest().Encoded()
}

// Manifest describes any artifact that has a config and layers.
type Manifest struct {
	MediaType    string // default OCI's
	ArtifactType string
	Config       Blob // default the empty JSON object
	Layers       []Blob
	Subject      *Artifact
	Annotations  map[string]string
}

// Build returns the artifact.
func (m Manifest) Build() Artifact {
	if m.Config.digest == "" {
		m.Config = NewBlob(ocispec.MediaTypeEmptyJSON, []byte("{}"))
	}
	doc := ocispec.Manifest{
		Versioned:    specs.Versioned{SchemaVersion: 2},
		MediaType:    cmp.Or(m.MediaType, ocispec.MediaTypeImageManifest),
		ArtifactType: m.ArtifactType,
		Config:       m.Config.Descriptor(),
		Layers:       descriptors(m.Layers),
		Annotations:  m.Annotations,
	}
	if m.Subject != nil {
		d := m.Subject.descriptor
		doc.Subject = &ocispec.Descriptor{MediaType: d.MediaType, Digest: d.Digest, Size: d.Size}
	}
	a := Raw(doc.MediaType, toJSON(doc))
	a.Config = m.Config
	a.Layers = m.Layers
	if m.Subject != nil {
		a.subject = m.Subject.Digest()
		a.descriptor.ArtifactType = cmp.Or(m.ArtifactType, m.Config.mediaType)
		a.descriptor.Annotations = m.Annotations
	}
	return a
}

// Referrer returns an artifact about subject, such as a signature or an SBOM,
// with payload as its one layer.
func Referrer(subject Artifact, artifactType, payload string) Artifact {
	layer := NewBlob(artifactType, []byte(payload))
	return Manifest{ArtifactType: artifactType, Subject: &subject, Layers: []Blob{layer}}.Build()
}

// ChartArtifact returns a chart as "helm push" stores it. The provenance may be
// nil, and the archive may be damaged.
func ChartArtifact(archive, provenance []byte) Artifact {
	layers := []Blob{NewBlob(HelmChart, archive)}
	if provenance != nil {
		layers = append(layers, NewBlob(HelmProvenance, provenance))
	}
	return Manifest{Config: NewBlob(HelmConfig, toJSON(readMetadata(archive))), Layers: layers}.Build()
}

// Index returns an index of children, which may be indexes themselves. It is a
// Docker manifest list if the first child is a Docker manifest.
func Index(children ...Artifact) Artifact {
	mediaType := ocispec.MediaTypeImageIndex
	if len(children) > 0 && children[0].descriptor.MediaType == DockerManifest {
		mediaType = DockerManifestList
	}
	a := Raw(mediaType, indexJSON(mediaType, children))
	a.Children = children
	return a
}

func indexJSON(mediaType string, children []Artifact) []byte {
	return toJSON(ocispec.Index{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: mediaType,
		Manifests: descriptors(children),
	})
}

// descriptors never returns nil, since the spec allows no null for these lists.
func descriptors[T interface{ Descriptor() ocispec.Descriptor }](items []T) []ocispec.Descriptor {
	list := make([]ocispec.Descriptor, len(items))
	for i, item := range items {
		list[i] = item.Descriptor()
	}
	return list
}
