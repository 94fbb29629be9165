package scan

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// specialKind scans the objects that the general rules would misread.
func (s *Scanner) specialKind(object map[string]any, at place) bool {
	if object["apiVersion"] == nil {
		return false
	}
	switch scalar(object["kind"]) {
	case "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding":
	case "CustomResourceDefinition":
		s.definition(object["spec"], at.field("spec"))
	case "Secret":
		s.walk(object["stringData"], at.field("stringData"))
		s.walk(decoded(object["data"]), at.field("data"))
	default:
		return false
	}
	return true
}

// decoded returns the entries of a Secret that hold text.
func decoded(data any) map[string]any {
	entries, _ := data.(map[string]any)
	texts := map[string]any{}
	for key, value := range entries {
		if text, err := base64.StdEncoding.DecodeString(scalar(value)); err == nil && utf8.Valid(text) {
			texts[key] = string(text)
		}
	}
	return texts
}

// definition notes the APIs that a CRD serves, and scans the defaults of its
// schemas. The rest of a schema only describes.
func (s *Scanner) definition(spec any, at place) {
	at.podKind = at.kind
	s.walk(schemaDefaults(lookup(spec, "validation", "openAPIV3Schema")), at.field("validation.default"))
	versions, _ := lookup(spec, "versions").([]any)
	for i, version := range versions {
		api := scalar(lookup(spec, "group")) + "/" + scalar(lookup(version, "name"))
		s.apis = append(s.apis, api, api+"/"+scalar(lookup(spec, "names", "kind")))
		s.walk(schemaDefaults(lookup(version, "schema", "openAPIV3Schema")), at.field("versions").item(i, version).field("default"))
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

// maxVariable is longer than any part of a reference, and keeps expansion from doubling without end.
const maxVariable = 512

var variableUse = regexp.MustCompile(`\$\([^()]+\)`)

// podField scans a list if it is one of a pod spec's lists of containers or volumes.
func (s *Scanner) podField(key string, items []any, at place) bool {
	if !slices.Contains([]string{"containers", "initContainers", "ephemeralContainers", "volumes"}, key) {
		return false
	}
	for i, item := range items {
		here := at.item(i, item)
		fields, _ := item.(map[string]any)
		image, present := fields["image"]
		if source, ok := image.(map[string]any); ok && key == "volumes" {
			image, present = source["reference"]
		}
		// Custom resources also have containers with no image, or with one in parts.
		if _, inParts := image.(map[string]any); present && !inParts && s.podImage(scalar(image), fields, here.field("image")) {
			delete(fields, "image")
		}
		expand(fields)
		s.walk(item, here)
	}
	return true
}

// expand replaces $(NAME) in a container's environment and command line, as the kubelet does.
func expand(container map[string]any) {
	env, _ := container["env"].([]any)
	known := map[string]string{}
	replace := func(text string) string {
		return variableUse.ReplaceAllStringFunc(text, func(use string) string { return cmp.Or(known[use], use) })
	}
	for _, entry := range env {
		if value, ok := lookup(entry, "value").(string); ok {
			value = replace(value)
			entry.(map[string]any)["value"] = value
			if len(value) <= maxVariable {
				known["$("+scalar(lookup(entry, "name"))+")"] = value
			}
		}
	}
	for _, key := range []string{"command", "args"} {
		words, _ := container[key].([]any)
		for i, word := range words {
			if word, ok := word.(string); ok {
				words[i] = replace(word)
			}
		}
	}
}

// podImage reports whether it has dealt with a container's image.
func (s *Scanner) podImage(ref string, container map[string]any, at place) bool {
	image, ok := parse(strings.TrimSpace(ref))
	switch {
	case !ok || isPlaceholder(ref):
		if at.podKind == Pod {
			what := fmt.Sprintf("%.200q is not an image reference, so it is not mirrored: ", ref)
			if key := what + at.object + at.path; s.warnings[key] == "" {
				s.warnings[key] = what + at.String()
			}
		}
	case image.Tag == "" && image.Digest == "" && (container["tag"] != nil || container["imageTag"] != nil || container["version"] != nil):
		return false // no pod spec after all, but a reference in parts
	default:
		s.add(image, at.podKind, at)
	}
	return true
}
