package site

import (
	"encoding/json"
	"maps"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Values gathers a release's values as Helm's -f and --set do. The zero value is empty.
// Its errors repeat no value.
type Values struct{ merged map[string]any }

// Merge lays values over those so far. It does not change or keep its argument.
func (v *Values) Merge(values map[string]any) { v.merged = merge(v.merged, values) }

func merge(base, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for key, value := range over {
		if fields, ok := value.(map[string]any); ok {
			below, _ := merged[key].(map[string]any)
			merged[key] = merge(below, fields)
		} else {
			merged[key] = clone(value)
		}
	}
	return merged
}

func clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return merge(nil, value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = clone(item)
		}
		return items
	}
	return value
}

// MergeYAML is [Values.Merge] for a document, which what names in an error.
func (v *Values) MergeYAML(what string, text []byte) error {
	var values map[string]any
	if yaml.Unmarshal(text, &values) != nil {
		return problem.New("", `%s is not "key: value" lines of valid YAML`, what).Fix("correct it")
	}
	v.Merge(values)
	return nil
}

// MergeFile is [Values.Merge] for a file, which is then used.
func (v *Values) MergeFile(file tree.Path) error {
	file.Use()
	text, err := file.Text()
	if err != nil {
		return err
	}
	return v.MergeYAML(file.String(), text)
}

// Set is --set KEY=VALUE, or with asString --set-string. As there, a comma in value needs a backslash.
func (v *Values) Set(key, value string, asString bool) error {
	v.Merge(nil)
	parse := strvals.ParseInto
	if asString {
		parse = strvals.ParseIntoString
	}
	if parse(key+"="+value, v.merged) != nil {
		return problem.New("", "Helm cannot set %s to its value", key).Fix("correct the key, and put a backslash before each comma in the value")
	}
	return nil
}

// Documents returns the values for a [Chart]: one document, or none if they are empty.
func (v *Values) Documents() [][]byte {
	if len(v.merged) == 0 {
		return nil
	}
	text, _ := json.Marshal(v.merged) // all of it came from JSON or from Helm
	document, _ := yaml.JSONToYAML(text)
	return [][]byte{document}
}

// Map returns the values so far, which must not be changed.
func (v *Values) Map() map[string]any { return v.merged }
