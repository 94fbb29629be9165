package signature

import (
	"slices"
	"strings"

	"github.com/distribution/distribution/v3/manifest/schema2"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// imageConfigs are the media types that containerd or Docker takes for that of an image's config.
var imageConfigs = []string{ocispec.MediaTypeImageConfig, schema2.MediaTypeImageConfig, "application/octet-stream", "application/json", "text/html", ""}

// attachedLayers begin the media types of the layers that cosign and BuildKit put under such a config.
var attachedLayers = []string{
	mediaTypePayload, mediaTypeBundle, "application/vnd.dsse.envelope", "application/vnd.in-toto",
	"text/spdx", "application/spdx", "application/vnd.cyclonedx", "application/vnd.syft",
}

// isAttachment reports whether m is a signature, an attestation, an SBOM or a list of such, and so
// needs no signature itself. Anyone can give an image or a chart a subject or a signature's tag,
// so what m holds counts. Each manifest in a list is judged for itself.
func isAttachment(m *store.Manifest) bool {
	switch {
	case m.IsIndex():
		return len(m.Layers) == 0 && !slices.ContainsFunc(m.Children, mayBeImage)
	case m.ChartArchive().Digest != "":
		return false
	case m.Subject != nil && !slices.Contains(imageConfigs, m.Config.MediaType):
		return true
	}
	return len(m.Layers) > 0 && !slices.ContainsFunc(m.Layers, mayBeRun)
}

func mayBeImage(child ocispec.Descriptor) bool {
	return child.ArtifactType == "" || child.Platform != nil
}

func mayBeRun(layer ocispec.Descriptor) bool {
	return !slices.ContainsFunc(attachedLayers, func(prefix string) bool { return strings.HasPrefix(layer.MediaType, prefix) })
}
