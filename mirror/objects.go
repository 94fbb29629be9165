package mirror

import "github.com/atoll/atoll/mirror/internal/discover"

// ObjectImages is what one Kubernetes object needs.
type ObjectImages struct {
	Images []FoundImage
	// Invalid has a message for each image of a pod that would start and that is no image reference.
	Invalid []string
	// Installers are those that the object carries inside it, whose images are left to their own renders.
	Installers []map[string]any
	// Unseen means that an operator picks an image for it, which its fields do not tell.
	Unseen bool
	// OperatorCharts are the names of that operator's charts.
	OperatorCharts []string
}

// ImagesIn reads one Kubernetes object in its JSON form, which it does not alter. Hosts are known to be registries.
func ImagesIn(object map[string]any, hosts []string) ObjectImages {
	result := discover.InObject(object, hosts)
	return ObjectImages{
		Images:         foundImages(result.Images),
		Invalid:        result.Invalid,
		Installers:     result.Installers,
		Unseen:         result.Unseen,
		OperatorCharts: result.OperatorCharts,
	}
}

// ImagesInValues returns the references that values spell in full, with a tag or a digest.
// With no chart to say whether they are used, all are [KindOptional].
func ImagesInValues(values [][]byte, hosts []string) []FoundImage {
	return foundImages(discover.InValues(values, hosts))
}

// NoReference is in a render's warning for a pod's image that cannot be parsed.
const NoReference = discover.NoReference
