package discover

import (
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// Nothing here runs a template, so it needs no child process.

// InObject returns the images of one Kubernetes object, and says why each of its pods' other images is none.
// Installers are those that it carries inside it.
func InObject(object map[string]any, hosts []string) (images []Image, invalid []string, installers []map[string]any) {
	scanner := scan.New()
	scanner.Hosts = hosts
	scanner.OnNested = func(nested scan.Object) { installers = append(installers, nested.Fields) }
	scanner.Object(scan.Object{Fields: object, Strongest: Pod})
	return scanner.Images(), scanner.Invalid(), installers
}

// InValues returns the references with a tag or a digest that the merge of some YAML documents spells.
func InValues(documents [][]byte, hosts []string) []Image {
	merged := map[string]any{}
	for _, document := range documents {
		var values map[string]any
		if yaml.Unmarshal(document, &values) == nil { // the render reports a broken one
			merge(merged, values)
		}
	}
	scanner := scan.New()
	scanner.Hosts = hosts
	scanner.ValuesAlone(merged)
	return scanner.Images()
}

// merge stands in for Helm's function, which logs the values that conflict.
func merge(base, over map[string]any) {
	for key, value := range over {
		below, baseIsMapping := base[key].(map[string]any)
		above, overIsMapping := value.(map[string]any)
		if baseIsMapping && overIsMapping {
			merge(below, above)
		} else {
			base[key] = value
		}
	}
}
