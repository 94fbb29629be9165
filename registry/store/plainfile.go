package store

import (
	"cmp"
	"context"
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

// FileRecord says how to ask a file's upstream for it again.
type FileRecord struct {
	// URL is also in the file's manifest, which may be what is lost.
	URL          string `json:"url"`
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
	// Source is a hash of the whole URL that gave the validators.
	Source string `json:"source,omitempty"`
	// Query is a hash of that URL's query alone.
	Query string `json:"query,omitempty"`
	// Needs are the images and charts that its last exporter found in it.
	Needs Needs `json:"needs,omitzero"`
}

// QueryHash returns r.Query, or "" if r is nil.
func (r *FileRecord) QueryHash() string {
	if r == nil {
		return ""
	}
	return r.Query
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

// FileIn is [Manifest.File] for a manifest in repo. A copy in another repository than the file's own is no file.
func (m *Manifest) FileIn(repo string) *File {
	file, ok := m.File()
	if !ok || file.Name.Stored() != repo {
		return nil
	}
	return &file
}

// fileURL returns that of the plain file that p publishes, or "".
func (p Publication) fileURL() string {
	if file := p.Manifest.FileIn(p.Repo); file != nil {
		return file.Name.String()
	}
	return ""
}

// fileRecord returns what is to be recorded of p's file, or nil if it has none. old may be nil.
func (p Publication) fileRecord(old *FileRecord) *FileRecord {
	url := p.fileURL()
	if url == "" {
		return nil
	}
	old = cmp.Or(old, &FileRecord{})
	record := *cmp.Or(p.File, old)
	record.URL = url
	record.Needs = *cmp.Or(p.FileNeeds, &old.Needs)
	return &record
}

// Shown returns the digest that people know a tag's target by. For a plain file that is its content's, as sha256sum gives it.
func (ms *Manifests) Shown(ctx context.Context, repo, tag string, d digest.Digest) digest.Digest {
	if !naming.FileTag(tag) {
		return d
	}
	m, err := ms.Unnamed(ctx, d)
	if err != nil || m.FileIn(repo) == nil {
		return d
	}
	return m.Layers[0].Digest
}
