package bundle

import (
	"cmp"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// cosignPayload is the media type of a layer that cosign has signed.
const cosignPayload = "application/vnd.dev.cosign.simplesigning.v1+json"

// cosignSuffixes end the tags under which cosign looks for each kind.
var cosignSuffixes = map[string]string{"sigs": ".sig", "atts": ".att", "sboms": ".sbom"}

func signatureTag(subject digest.Digest) string {
	return naming.ReferrersTag(subject) + cosignSuffixes["sigs"]
}

// kindOf returns what cosign save or hauler says that an entry of index.json is:
// image, imageIndex, referrers, or one of cosignSuffixes.
func kindOf(desc ocispec.Descriptor) string {
	tool, rest, _ := strings.Cut(desc.Annotations["kind"], "/")
	if tool != "dev.cosignproject.cosign" && tool != "dev.hauler" {
		return ""
	}
	kind, _, _ := strings.Cut(rest, "/")
	return kind
}

func hasKind(desc ocispec.Descriptor) bool { return kindOf(desc) != "" }

// listedByKind reads the index of cosign save or hauler. There a signature has the same name
// as its image, which for cosign is none.
func (a *archive) listedByKind(index []ocispec.Descriptor) (listed []Listed) {
	images := map[Listed]digest.Digest{}
	for _, desc := range index {
		if isImage(desc) {
			images[sharedName(desc)] = desc.Digest
		}
	}
	for _, desc := range index {
		l := sharedName(desc)
		suffix := cosignSuffixes[kindOf(desc)]
		switch {
		case isImage(desc):
			images[l] = desc.Digest        // hauler 1 appends a name again when its tag has moved
			images[Listed{}] = desc.Digest // a signature with no name comes after its image
		case kindOf(desc) == "referrers":
			l = Listed{}
		case suffix != "":
			subject := cmp.Or(images[l], pinnedBy(l.Reference))
			if subject == "" {
				a.warnf("its signature or attestation %s is not imported, since the image %.200q is not in it", desc.Digest, l.Reference)
				a.used[desc.Digest] = true
				continue
			}
			l.Tag = naming.ReferrersTag(subject) + suffix
		}
		l.Digest = desc.Digest
		listed = append(listed, l)
	}
	return listed
}

func isImage(desc ocispec.Descriptor) bool {
	return kindOf(desc) == "image" || kindOf(desc) == "imageIndex"
}

// sharedName returns an entry's name without its digest. hauler's charts and files have
// no registry, and are not Docker Hub's, so they get local names.
func sharedName(desc ocispec.Descriptor) Listed {
	l := listedFrom(desc)
	l.Digest = ""
	if l.Reference != "" && !hasHost(l.Reference) && hasKind(desc) && desc.Annotations[ContainerdName] == "" {
		l.Reference = "localhost/" + l.Reference
	}
	return l
}

// pinnedBy returns the digest in a reference, or "".
func pinnedBy(reference string) digest.Digest {
	image, _ := naming.ParseImage(reference) // what is no reference has no digest
	return image.Digest
}
