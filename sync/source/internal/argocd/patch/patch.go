// Package patch lays a YAML document over an object's fields.
package patch

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/problem"
)

// Merge applies text as an RFC 7386 merge patch, and leaves fields as they are. what names text in the error.
func Merge(fields map[string]any, what string, text []byte) (map[string]any, error) {
	var changes map[string]any
	if yaml.Unmarshal(text, &changes) != nil { // its text may quote a value
		return nil, problem.New("", `%s is not "key: value" lines of valid YAML`, what).Fix("correct it")
	}
	if len(changes) == 0 {
		return fields, nil
	}
	before, _ := json.Marshal(fields) // both came from JSON
	over, _ := json.Marshal(changes)
	after, err := jsonpatch.MergePatch(before, over)
	if err != nil {
		return nil, err
	}
	var merged map[string]any
	err = json.Unmarshal(after, &merged)
	return merged, err
}
