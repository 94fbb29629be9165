package upstream

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

const (
	maxManifestSize = 4 << 20

	dockerManifest = string(types.DockerManifestSchema2)
	dockerList     = string(types.DockerManifestList)

	// acceptManifests ends with */* so that a registry with only schema 1 shows it,
	// where it would otherwise answer 404.
	acceptManifests = ocispec.MediaTypeImageIndex + ", " + ocispec.MediaTypeImageManifest + ", " + dockerList + ", " + dockerManifest + ", */*"
)

// Resolve describes the manifest that a tag or a digest names. It asks by HEAD, which
// Docker Hub does not count as a pull, and by GET if that answer is refused or incomplete.
func (r *Repository) Resolve(ctx context.Context, reference string) (ocispec.Descriptor, error) {
	a, _, err := r.askForManifest(ctx, http.MethodHead, reference)
	if err != nil && !failureOf(err).rejected() {
		return ocispec.Descriptor{}, about(r.manifestName(reference), err)
	}
	if err == nil {
		if desc, ok := describeHead(a, reference); ok {
			return desc, nil
		}
	}
	desc, _, err := r.Manifest(ctx, reference)
	return desc, err
}

// Manifest returns an OCI or Docker manifest or index of at most 4 MiB. The descriptor
// is made from the content, and matches reference if that is a digest.
func (r *Repository) Manifest(ctx context.Context, reference string) (ocispec.Descriptor, []byte, error) {
	a, content, err := r.askForManifest(ctx, http.MethodGet, reference)
	if err != nil {
		return ocispec.Descriptor{}, nil, about(r.manifestName(reference), err)
	}
	desc, err := describe(a, content, reference)
	if err != nil {
		return ocispec.Descriptor{}, nil, about(r.manifestName(reference), err)
	}
	return desc, content, nil
}

func isDigest(reference string) bool { return digest.Digest(reference).Validate() == nil }

func (r *Repository) manifestName(reference string) string {
	if naming.IsDigest(reference) {
		return r.name() + "@" + reference
	}
	return r.name() + ":" + reference
}

func (r *Repository) askForManifest(ctx context.Context, method, reference string) (*answer, []byte, error) {
	if !isDigest(reference) && !naming.ValidTag(reference) {
		return nil, nil, failf("neither a tag nor a digest")
	}
	t, err := r.target(ctx, "manifests/"+reference)
	if err != nil {
		return nil, nil, err
	}
	req := apiRequest(method, acceptManifests)
	req.likelyMissing = naming.AttachmentTag(reference)
	return r.lookUp(ctx, t, req, maxManifestSize)
}

func describeHead(a *answer, reference string) (ocispec.Descriptor, bool) {
	desc := ocispec.Descriptor{MediaType: a.mediaType(), Digest: a.digest(), Size: a.size}
	known := types.MediaType(desc.MediaType).IsImage() || types.MediaType(desc.MediaType).IsIndex()
	agrees := !isDigest(reference) || reference == string(desc.Digest)
	return desc, known && agrees && desc.Digest != "" && desc.Size > 0 && desc.Size <= maxManifestSize
}

func describe(a *answer, content []byte, reference string) (ocispec.Descriptor, error) {
	mediaType, err := manifestType(content, a.mediaType())
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	desc := ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	// As in Docker, the registry's claim does not count against the content of a tag.
	claimed := a.digest()
	if isDigest(reference) {
		claimed = digest.Digest(reference)
	}
	switch {
	case claimed != "" && claimed.Algorithm().FromBytes(content) == claimed:
		desc.Digest = claimed
	case isDigest(reference):
		return ocispec.Descriptor{}, failf("the upstream sent a manifest whose digest is %s", claimed.Algorithm().FromBytes(content))
	}
	return desc, nil
}

// manifestType believes the manifest's own mediaType, then a Content-Type that fits its
// shape, then its shape.
func manifestType(content []byte, contentType string) (string, error) {
	var m struct {
		SchemaVersion int
		MediaType     string
		Manifests     json.RawMessage
		Config        *struct{ MediaType string }
	}
	if json.Unmarshal(content, &m) != nil {
		return "", notJSON(content, "a manifest")
	}
	var fitting []string // the likelier one first
	switch {
	case m.SchemaVersion == 1:
		f := failure{problem: "it is a Docker schema 1 manifest, which current runtimes refuse too", kind: errUnusable}
		return "", f.fix("use a newer tag, or have it pushed again with a current tool")
	case m.Manifests != nil && m.Config != nil:
		// Clients could read one digest in two ways (CVE-2021-41190).
		return "", failf("it is both a manifest and an index")
	case m.Manifests != nil:
		fitting = []string{ocispec.MediaTypeImageIndex, dockerList}
	case m.Config != nil && m.Config.MediaType == string(types.DockerConfigJSON):
		fitting = []string{dockerManifest, ocispec.MediaTypeImageManifest}
	case m.Config != nil:
		fitting = []string{ocispec.MediaTypeImageManifest, dockerManifest}
	case m.MediaType == "":
		return "", notJSON(content, "a manifest")
	}
	switch {
	case slices.Contains(fitting, m.MediaType):
		return m.MediaType, nil
	case m.MediaType != "":
		return "", failf("it is not a valid OCI or Docker manifest or index: its type is %s", redact.Text(m.MediaType))
	case slices.Contains(fitting, contentType):
		return contentType, nil
	}
	return fitting[0], nil
}

func (a *answer) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(a.header.Get("Content-Type"))
	return mediaType
}

// digest returns the digest that the registry claims, or "" if that is none.
func (a *answer) digest() digest.Digest {
	d, err := digest.Parse(a.header.Get("Docker-Content-Digest"))
	if err != nil {
		return ""
	}
	return d
}
