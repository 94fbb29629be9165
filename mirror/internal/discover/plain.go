package discover

import (
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// Nothing here runs a stranger's template, so it needs no child process.

// ObjectResult is what one Kubernetes object needs.
type ObjectResult struct {
	Images []Image
	// Invalid says why each of its pods' other images is none.
	Invalid []string
	// Installers are those that it carries inside it.
	Installers []map[string]any
	// Unseen means that an operator picks an image for it, which its fields do not tell.
	Unseen bool
	// OperatorCharts are the names of that operator's charts.
	OperatorCharts []string
}

// InObject returns what one Kubernetes object needs.
func InObject(object map[string]any, hosts []string) (result ObjectResult) {
	scanner := scan.New()
	scanner.Hosts = hosts
	scanner.OnNested = func(nested scan.Object) { result.Installers = append(result.Installers, nested.Fields) }
	scanner.OnObject = func(item scan.Object) {
		if err := scanResource(scanner, item, item.Kind()); err != nil {
			result.Unseen = true
			result.OperatorCharts = operators.OfResource(item.Group(), item.Kind())[0].Charts
		}
	}
	scanner.Object(scan.Object{Fields: object, Strongest: Pod})
	result.Images = scanner.Images()
	result.Invalid = scanner.Invalid()
	return result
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
