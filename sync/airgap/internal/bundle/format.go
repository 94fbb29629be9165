package bundle

import (
	"fmt"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// format is the version of the record that this release writes.
const format = 2

// Atoll's own entries in the tar.
const (
	partsFile  = "atoll/parts.json"
	recordFile = "atoll/bundle.json"

	// signatureFile holds the bare signature of recordFile's bytes, as openssl makes it:
	// Ed25519 of the bytes, or ECDSA (ASN.1) or RSA (PKCS #1 v1.5) of their SHA-256.
	signatureFile = "atoll/bundle.sig"
)

// ContainerdName is the annotation in index.json from which ctr names an image.
const ContainerdName = "io.containerd.image.name"

// UpstreamName spells a name at Atoll as its upstream does. Only a host with a dot is known as one without a config.
func UpstreamName(name string) (upstream string, mirrored bool) {
	host, rest, ok := strings.Cut(name, "/")
	if !ok || !strings.Contains(host, ".") {
		return name, false
	}
	return naming.SegmentHost(host) + "/" + rest, true
}

// The limits of what is written, and so of what must be read.
const (
	maxRecordSize    = 128 << 20 // of recordFile, and of index.json
	maxSignatureSize = 4 << 10
	maxParts         = 999       // so that the names sort
	maxPartsSize     = 256 << 10 // of partsFile
)

// Record says what a bundle holds. It reaches every later entry by digest.
type Record struct {
	Format int           `json:"format"`
	Index  digest.Digest `json:"index"` // of index.json

	// Platforms is the exporter's filter. Without one, all platforms are there.
	Platforms []string `json:"platforms,omitempty"`

	// Manifests has every manifest to be named, children and referrers too, sorted by
	// repository and digest. In a delta, the receiver may have its bytes already.
	Manifests []Manifest `json:"manifests"`

	// Assumes holds the names that a delta brings nothing new of. In format 1, Manifests lacks them.
	Assumes []Assumed `json:"assumes,omitempty"`

	// Sources is set if the exporter's sources need something that is in no chart's record.
	Sources *Sources `json:"sources,omitempty"`

	// Blobs are the entries that follow index.json: manifests first, then the others.
	Blobs []Blob `json:"blobs"`
}

// Sources lets a receiver that reads the same sources come to the same verdict.
type Sources struct {
	// Gaps holds what the upstreams said of the images that the sources do without, by reference.
	Gaps map[string]*problem.Error `json:"gaps,omitempty"`
	// Remotes has a digest of the name of each Git revision and file that the exporter has read.
	Remotes []digest.Digest `json:"remotes,omitempty"`
	// Unrecorded also reaches a receiver that reads no sources.
	Unrecorded []Unrecorded `json:"unrecorded,omitempty"`
}

// Unrecorded is the warning of an operator in plain manifests or in a local chart.
type Unrecorded struct {
	Warning problem.Error `json:"warning"`
	// Repos hold its pods' images.
	Repos []string `json:"repos,omitempty"`
}

// Manifest is a manifest in one repository at Atoll.
type Manifest struct {
	Repo   string        `json:"repo"`
	Digest digest.Digest `json:"digest"`
	Tags   []Tag         `json:"tags,omitempty"`

	// Partial means that some of its layers or children are absent on purpose.
	Partial bool `json:"partial,omitempty"`

	// Root means that it is wanted for its own sake, and not only for a chart.
	Root bool `json:"root,omitempty"`
	store.Findings
	// Chart says where a chart came from and what it needs. It has no Variants.
	Chart *store.ChartRecord `json:"chart,omitempty"`
	// Needs are what a plain file names, if the exporter has searched it.
	Needs *store.Needs `json:"needs,omitempty"`
	// Query is a hash of the query with which a plain file was fetched.
	Query string `json:"query,omitempty"`
}

// Ref returns the manifest's repository and digest.
func (m Manifest) Ref() store.Ref { return store.Ref{Repo: m.Repo, Digest: m.Digest} }

// TagNames returns the names of its tags.
func (m Manifest) TagNames() (names []string) {
	for _, tag := range m.Tags {
		names = append(names, tag.Name)
	}
	return names
}

// Tag is a name for a manifest.
type Tag struct {
	Name string `json:"name"`

	store.History
}

// Assumed is an image or a chart, with all its children and blobs, under one name.
type Assumed struct {
	Repo   string        `json:"repo"`
	Tag    string        `json:"tag,omitempty"`
	Digest digest.Digest `json:"digest"`
}

// Blob is one entry under blobs/.
type Blob struct {
	Digest digest.Digest `json:"digest"`
	Size   int64         `json:"size"`
}

// partList is the content of partsFile, which is padded with spaces to whole tar blocks.
type partList struct {
	Parts []listedPart `json:"parts"`
}

// listedPart is one file of a split bundle. Size is that of the whole file. The first part
// holds partsFile, so its Digest covers only the bytes after that entry.
type listedPart struct {
	Size   int64         `json:"size"`
	Digest digest.Digest `json:"digest"`
}

// blobPath returns the name of a blob's entry. d must be valid.
func blobPath(d digest.Digest) string {
	return path.Join(ocispec.ImageBlobsDir, d.Algorithm().String(), d.Encoded())
}

// PartName returns the name of a split bundle's nth part, counted from 1.
func PartName(file string, n int) string { return fmt.Sprintf("%s.%03d", file, n) }

// blobDigest reverses blobPath. It returns "" for any other name.
func blobDigest(name string) digest.Digest {
	d := digest.NewDigestFromEncoded(digest.Algorithm(path.Base(path.Dir(name))), path.Base(name))
	if d.Validate() != nil || blobPath(d) != name {
		return ""
	}
	return d
}
