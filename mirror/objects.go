package mirror

import (
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/discover"
)

// ImagesIn returns the images of one Kubernetes object in its JSON form, which it does not alter.
// Invalid has a message for each image of a pod that would start and that is no image reference.
// Installers are those that the object carries inside it, whose images are left to their own renders.
// Hosts are known to be registries.
func ImagesIn(object map[string]any, hosts []string) (images []FoundImage, invalid []string, installers []map[string]any) {
	found, invalid, installers := discover.InObject(object, hosts)
	return foundImages(found), invalid, installers
}

// ImagesInValues returns the references that values spell in full, with a tag or a digest.
// With no chart to say whether they are used, all are [KindOptional].
func ImagesInValues(values [][]byte, hosts []string) []FoundImage {
	return foundImages(discover.InValues(values, hosts))
}

// DefaultValues returns the values.yaml in a chart's archive, or nil.
func DefaultValues(archive []byte) ([]byte, error) { return chartfile.Values(archive) }

// NoReference is in a render's warning for a pod's image that cannot be parsed.
const NoReference = discover.NoReference
