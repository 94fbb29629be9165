package overlay

import (
	"path"
	"slices"

	"sigs.k8s.io/yaml"
)

// Values returns what the overlays put into objects, each under the name that it gets there.
func (overlays Overlays) Values() (values []any) {
	for _, k := range overlays {
		for _, image := range k.Images {
			values = append(values, map[string]any{"image": image.NewName, "tag": image.NewTag})
		}
		for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // deprecated, and still in use
			values = append(values, patchValues([]byte(patch.Patch))...)
		}
	}
	return values
}

func patchValues(patch []byte) (values []any) {
	var merge map[string]any
	if yaml.Unmarshal(patch, &merge) == nil {
		return []any{merge}
	}
	var operations []struct {
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	_ = yaml.Unmarshal(patch, &operations) // kustomize reports a patch that is neither
	for _, operation := range operations {
		values = append(values, map[string]any{path.Base(operation.Path): operation.Value})
	}
	return values
}
