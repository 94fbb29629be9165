package store

import (
	"encoding/json"
	"path"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// fileArtifactType marks the manifest of a plain file.
const fileArtifactType = "application/vnd.atoll.file.v1"

// File is a plain file. It is stored as the one layer of an artifact, so that it is
// copied, checked and collected as an image is.
type File struct {
	Name   naming.File
	Digest digest.Digest
	Size   int64
}

// FileRecord has the validators by which a file's upstream is asked whether it has changed.
type FileRecord struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
	// Source is a hash of the URL that gave them.
	Source string `json:"source"`
}

// Manifest returns the artifact that holds f, whose config is [ocispec.DescriptorEmptyJSON].
// Equal files have equal manifests on every machine.
func (f File) Manifest() (*Manifest, error) {
	raw, err := json.Marshal(ocispec.Manifest{
		Versioned:    specs.Versioned{SchemaVersion: 2},
		MediaType:    ocispec.MediaTypeImageManifest,
		ArtifactType: fileArtifactType,
		Config:       ocispec.DescriptorEmptyJSON,
		Layers: []ocispec.Descriptor{{
			MediaType:   "application/octet-stream",
			Digest:      f.Digest,
			Size:        f.Size,
			Annotations: map[string]string{ocispec.AnnotationTitle: path.Base(f.Name.Path())},
		}},
		Annotations: map[string]string{ocispec.AnnotationURL: f.Name.String()},
	})
	if err != nil {
		return nil, err
	}
	return ParseManifest(raw, "")
}

// File returns the plain file that m holds, if it holds one.
func (m *Manifest) File() (File, bool) {
	if m.ArtifactType != fileArtifactType || m.IsIndex() || len(m.Layers) != 1 {
		return File{}, false
	}
	name, err := naming.ParseFile(m.Annotations[ocispec.AnnotationURL])
	return File{Name: name, Digest: m.Layers[0].Digest, Size: m.Layers[0].Size}, err == nil
}
