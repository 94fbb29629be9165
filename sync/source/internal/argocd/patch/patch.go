// Package patch lays a YAML document over an object's fields.
package patch

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// Merge applies text as an RFC 7386 merge patch, and leaves fields as they are. what names text in the error.
func Merge(fields map[string]any, what string, text []byte) (map[string]any, error) {
	var changes site.Values
	if err := changes.MergeYAML(what, text); err != nil {
		return nil, err
	}
	if len(changes.Map()) == 0 {
		return fields, nil
	}
	before, _ := json.Marshal(fields) // both came from JSON
	over, _ := json.Marshal(changes.Map())
	after, err := jsonpatch.MergePatch(before, over)
	if err != nil {
		return nil, err
	}
	var merged map[string]any
	err = json.Unmarshal(after, &merged)
	return merged, err
}
