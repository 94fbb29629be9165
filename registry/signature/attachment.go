package signature

import (
	"slices"
	"strings"

	"github.com/distribution/distribution/v3/manifest/schema2"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// taggedTypes begin the media types of the layers under cosign's tags .sig, .att and .sbom.
var taggedTypes = []string{
	mediaTypePayload, "application/vnd.dsse.envelope",
	"text/spdx", "application/spdx", "application/vnd.cyclonedx", "application/vnd.syft",
}

// isAttachment reports whether m is a signature, an attestation, an SBOM or a list of such, and so
// needs no signature itself. Anyone can give an image a subject or a signature's tag, so only
// what m holds counts. Each manifest in a list is judged for itself.
func isAttachment(m *store.Manifest) bool {
	switch {
	case m.IsIndex():
		return !slices.ContainsFunc(m.Children, func(child ocispec.Descriptor) bool { return child.ArtifactType == "" || child.Platform != nil })
	case m.IsChart() || runnable(m):
		return false
	case m.Subject != nil:
		return true
	}
	return len(m.Layers) > 0 && !slices.ContainsFunc(m.Layers, func(layer ocispec.Descriptor) bool { return !hasPrefix(layer.MediaType, taggedTypes...) })
}

// runnable reports whether a container runtime would unpack m. Docker also takes a config of a
// type such as application/json for an image's.
func runnable(m *store.Manifest) bool {
	config := m.Config.MediaType
	ofImage := config == ocispec.MediaTypeImageConfig || config == schema2.MediaTypeImageConfig || !strings.HasPrefix(config, "application/vnd.")
	return ofImage && slices.ContainsFunc(m.Layers, func(layer ocispec.Descriptor) bool {
		return hasPrefix(layer.MediaType, "application/vnd.oci.image.", "application/vnd.docker.image.")
	})
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
