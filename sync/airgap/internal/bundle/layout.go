package bundle

import (
	"context"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// containerdSubject is the annotation by which containerd and Docker tie what has no name to an image.
const containerdSubject = "io.containerd.manifest.subject"

// placeholder matches the repositories that ctr and Docker make up for an image that has none.
var placeholder = regexp.MustCompile(`^(import-[0-9]{4}-[0-9]{2}-[0-9]{2}|moby-dangling)$`)

// Listed is a manifest that another tool's archive lists.
type Listed struct {
	// Reference names its repository, if the archive does.
	Reference string
	// Tag is one that the archive gives with no repository, or that replaces the tag in Reference.
	Tag    string
	Digest digest.Digest
}

func (l Listed) nameless() bool { return l.Reference == "" && l.Tag == "" }

// listedAs reads a name, which may be a reference, a bare tag or an image's ID.
func listedAs(name string, d digest.Digest) Listed {
	short := strings.TrimPrefix(name, naming.DockerHub+"/library/")
	tagged, _, _ := strings.Cut(short, "@")
	repo, tag, _ := strings.Cut(tagged, ":")
	switch {
	case !strings.ContainsAny(name, "/:@"):
		return Listed{Tag: name, Digest: d}
	case tagged == "", digest.Digest(short).Validate() == nil:
		return Listed{Digest: d}
	case placeholder.MatchString(repo):
		return Listed{Tag: tag, Digest: d}
	default:
		return Listed{Reference: name, Digest: d}
	}
}

// listedFrom reads the name of an entry of index.json.
func listedFrom(desc ocispec.Descriptor) Listed {
	if name := desc.Annotations[ContainerdName]; name != "" {
		return listedAs(name, desc.Digest)
	}
	name := naming.Tag(desc.Annotations[ocispec.AnnotationRefName]) // a layout allows a version's "+"
	if tag, _, _ := strings.Cut(name, "@"); naming.ValidTag(tag) {  // containerd writes TAG@DIGEST here
		name = tag
	}
	if !strings.ContainsAny(name, ":@") && !hasHost(name) { // a layout's tags may have slashes, as release/1.0
		return Listed{Tag: name, Digest: desc.Digest}
	}
	return listedAs(name, desc.Digest)
}

// arePlatforms reports whether index.json is itself the index of one image, as go-containerregistry
// writes it: its entries have no names, and each is for another platform.
func arePlatforms(index []ocispec.Descriptor) bool {
	platforms := map[[4]string]bool{}
	for _, desc := range index {
		p := desc.Platform
		if p == nil || !listedFrom(desc).nameless() {
			return false
		}
		key := [...]string{p.OS, p.Architecture, p.Variant, p.OSVersion}
		if platforms[key] && p.OS != "unknown" { // which every attestation is
			return false
		}
		platforms[key] = true
	}
	return len(platforms) > 1
}

func hasHost(reference string) bool {
	first, _, hasPath := strings.Cut(reference, "/")
	return hasPath && (strings.ContainsAny(first, ".:") || naming.Loopback(first))
}

func (a *archive) listedIn(index []ocispec.Descriptor) (listed []Listed) {
	for _, desc := range index {
		l := listedFrom(desc)
		m := a.manifests[l.Digest]
		subject := digest.Digest(desc.Annotations[containerdSubject])
		if l.nameless() && m != nil && m.subject == "" && subject.Validate() == nil {
			m.subject = subject
			if m.isSignature {
				l.Tag = signatureTag(subject)
			}
		}
		listed = append(listed, l)
	}
	return listed
}

// index returns the entries of index.json, if the archive has one.
func (a *archive) index(ctx context.Context) ([]ocispec.Descriptor, error) {
	content, ok := a.lists[ocispec.ImageIndexFile]
	if !ok {
		return nil, nil
	}
	var index ocispec.Index
	if err := decodeJSON(ocispec.ImageIndexFile, content, &index); err != nil {
		return nil, err
	}
	var linked []string
	for name := range a.links {
		if blobDigest(name) != "" {
			linked = append(linked, name)
		}
	}
	if err := a.readAgain(ctx, linked); err != nil {
		return nil, err
	}
	for _, desc := range index.Manifests {
		if desc.Digest.Validate() != nil {
			return nil, damagedf("its %s has the invalid digest %.80q", ocispec.ImageIndexFile, desc.Digest)
		}
		if blob, ok := a.blobAt(blobPath(desc.Digest)); ok && blob.Size != desc.Size {
			return nil, damagedf("its blob %s has %d bytes where its %s says %d", desc.Digest, blob.Size, ocispec.ImageIndexFile, desc.Size)
		}
	}
	return index.Manifests, nil
}
