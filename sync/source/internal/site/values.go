package site

import (
	"maps"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv4 "go.yaml.in/yaml/v4"
	"helm.sh/helm/v3/pkg/strvals"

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
			merged[key] = cloneValue(value)
		}
	}
	return merged
}

// printable returns value with text in place of each long integer. Only --set gives an integer, and from
// a document it would come back as a float, which a template prints like 2.0240101e+07.
func printable(value any) any {
	const firstWithExponent = 1_000_000
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[key] = printable(field)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = printable(item)
		}
		return items
	case int64:
		if value >= firstWithExponent {
			return strconv.FormatInt(value, 10)
		}
	case float64:
		if whole := int64(value); float64(whole) == value { // so that it is spelled as in its file
			return whole
		}
	}
	return value
}

// MergeYAML is [Values.Merge] for a document, which what names in an error. What SOPS has encrypted is [Unknown].
func (v *Values) MergeYAML(what string, text []byte) error {
	values, ok := parseValues(text)
	if !ok {
		return problem.New("", `%s is not "key: value" lines of valid YAML, or has aliases that expand too far`, what).Fix("correct it")
	}
	v.Merge(values)
	return nil
}

// parseValues leaves the last word on a plain document to Helm's own parser, for which "no" is false.
func parseValues(text []byte) (values map[string]any, ok bool) {
	document := sopsDocument(text)
	if document == nil {
		err := Unmarshal(text, &values)
		return values, err == nil
	}
	value, _ := Value(document, "") // it is nil with an error
	values, ok = value.(map[string]any)
	delete(values, "sops")
	return values, ok
}

// sopsDocument returns the first in text if SOPS has encrypted that, and else nil.
func sopsDocument(text []byte) *yamlv4.Node {
	if !IsEncrypted(text) {
		return nil
	}
	document := firstDocument(text)
	if Field(document, "sops") == nil {
		return nil
	}
	return document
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
	v.merged = merge(nil, v.merged) // Helm changes it in place, and a copy of v may share it
	parse := strvals.ParseInto
	if asString {
		parse = strvals.ParseIntoString
	}
	if parse(key+"="+value, v.merged) != nil {
		return problem.New("", "Helm cannot set %s to its value", key).
			Fix("correct the key, and put a backslash before each comma in the value")
	}
	return nil
}

var literally = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`)

// SetLiteral is [Values.Set] for a text in which no sign has a meaning, as with --set-file.
func (v *Values) SetLiteral(key, text string) error { return v.Set(key, literally.Replace(text), true) }

// Documents returns the values for a [Chart]: one document, or none if they are empty.
func (v *Values) Documents() [][]byte {
	if len(v.merged) == 0 {
		return nil
	}
	document, _ := yamlv2.Marshal(printable(v.merged)) // all of it came from JSON or from Helm
	return [][]byte{document}
}

// Map returns the values so far, which must not be changed.
func (v *Values) Map() map[string]any { return v.merged }
