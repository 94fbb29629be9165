package scan

import (
	"maps"
	"regexp"
	"strings"
)

// describedDefault matches a sentence such as "Defaults to `quay.io/a/b:1.2`."
var describedDefault = regexp.MustCompile(`(?i:\bdefault(?:s|ed)?(?: image| value)?(?: to| is|:| =)?)\s+["'\x60]?([a-z0-9][\w./-]*/[\w.-]+:\w(?:[\w.-]*\w)?)(?:["'\x60,)\s]|\.\s|\.?$)`)

// definition notes the APIs that a CRD serves, and scans the defaults of its
// schemas. The rest of a schema only describes.
func (s *Scanner) definition(spec any, at place) {
	at.podKind = at.kind
	at.fragment = false
	at.holder = nil
	s.schema(lookup(spec, "validation", "openAPIV3Schema"), at.field("validation.default"))
	versions, _ := lookup(spec, "versions").([]any)
	for i, version := range versions {
		api := scalar(lookup(spec, "group")) + "/" + scalar(lookup(version, "name"))
		s.apis = append(s.apis, api, api+"/"+scalar(lookup(spec, "names", "kind")))
		s.schema(lookup(version, "schema", "openAPIV3Schema"), at.field("versions").item(i, version).field("default"))
	}
}

func (s *Scanner) schema(schema any, at place) {
	s.walk(schemaDefaults(schema), at)
	at.guessed = true
	s.describedDefaults(schema, at)
}

// describedDefaults scans the defaults that an operator has in its code, and that the description
// of an image's field repeats. It may be out of date.
func (s *Scanner) describedDefaults(schema any, at place) {
	if items := lookup(schema, "items"); items != nil {
		s.describedDefaults(items, at)
	}
	properties, _ := lookup(schema, "properties").(map[string]any)
	for _, key := range sortedKeys(properties) {
		s.describedDefaults(properties[key], at.field(key))
	}
	description := scalar(lookup(schema, "description"))
	if at.hint != isImage || lookup(schema, "default") != nil || !strings.Contains(description, "/") {
		return
	}
	if match := describedDefault.FindStringSubmatch(description); match != nil {
		s.consider(match[1], at)
	}
}

// schemaDefaults returns the object that a schema's defaults add up to, or nil.
func schemaDefaults(schema any) any {
	if items := lookup(schema, "items"); items != nil && lookup(schema, "default") == nil {
		return schemaDefaults(items)
	}
	fields := map[string]any{}
	properties, _ := lookup(schema, "properties").(map[string]any)
	for key, property := range properties {
		if value := schemaDefaults(property); value != nil {
			fields[key] = value
		}
	}
	if len(fields) == 0 {
		return lookup(schema, "default")
	}
	for _, key := range []string{"tag", "version"} {
		if fields[key] == nil && properties[key] != nil {
			fields[key] = "" // so a default image beside it is known to lack its tag
		}
	}
	own, _ := lookup(schema, "default").(map[string]any)
	maps.Copy(fields, own)
	return fields
}
