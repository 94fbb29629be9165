package site

import (
	"maps"
	"slices"
)

// Clone returns a deep copy of an object's fields, of values, or of a template's data.
func Clone(data map[string]any) map[string]any {
	cloned := make(map[string]any, len(data))
	for key, value := range data {
		cloned[key] = cloneValue(value)
	}
	return cloned
}

func cloneValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return Clone(value)
	case map[string]string:
		return maps.Clone(value)
	case []any:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = cloneValue(item)
		}
		return items
	}
	return value
}
