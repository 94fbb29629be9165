package scan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// specialKind scans the objects that the general rules would misread.
func (s *Scanner) specialKind(object map[string]any, at place) bool {
	if isSecret(object) {
		s.secret(object, at)
		return true
	}
	if object["apiVersion"] == nil {
		return false
	}
	switch scalar(object["kind"]) {
	case "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding":
	case "CustomResourceDefinition":
		s.definition(object["spec"], at.field("spec"))
	default:
		return false
	}
	return true
}

// maxVariable is longer than any part of a reference, and keeps expansion from doubling without end.
const maxVariable = 512

var variableUse = regexp.MustCompile(`\$\([^()]+\)`)

// podField scans the list under key if it is one of a pod spec's lists of containers or volumes.
func (s *Scanner) podField(spec map[string]any, key string, at place) bool {
	items, ok := spec[key].([]any)
	if !ok || !slices.Contains([]string{"containers", "initContainers", "ephemeralContainers", "volumes"}, key) {
		return false
	}
	at.pod = spec
	for i, item := range items {
		here := at.item(i, item)
		fields, _ := item.(map[string]any)
		fields = maps.Clone(fields) // the object may be the caller's
		image, present := fields["image"]
		if source, ok := image.(map[string]any); ok && key == "volumes" {
			image, present = source["reference"]
		}
		// Custom resources also have containers with no image, or with one in parts.
		_, inParts := image.(map[string]any)
		if present && !inParts && s.podImage(scalar(image), fields, here.field("image")) {
			delete(fields, "image")
			here.container, _ = parse(scalar(image))
		}
		expand(fields)
		if fields != nil {
			item = fields
		}
		s.walk(item, here)
	}
	return true
}

// expand replaces $(NAME) in a container's environment and command line, as the kubelet does.
// A password stays where its name marks it. What the container holds is replaced, not altered.
func expand(container map[string]any) {
	known := map[string]string{}
	replace := func(text string) string {
		return variableUse.ReplaceAllStringFunc(text, func(use string) string { return cmp.Or(known[use], use) })
	}
	env := copyList(container, "env")
	for i, entry := range env {
		if value, ok := lookup(entry, "value").(string); ok {
			value = replace(value)
			expanded := maps.Clone(entry.(map[string]any))
			expanded["value"] = value
			env[i] = expanded
			key := scalar(lookup(entry, "name"))
			if len(value) <= maxVariable && !parseName(key).isPassword() {
				known["$("+key+")"] = value
			}
		}
	}
	for _, key := range []string{"command", "args"} {
		words := copyList(container, key)
		for i, word := range words {
			if word, ok := word.(string); ok {
				words[i] = replace(word)
			}
		}
	}
}

// copyList puts a copy in place of the list under key, if there is one, and returns it.
func copyList(fields map[string]any, key string) []any {
	items, ok := fields[key].([]any)
	if ok {
		items = slices.Clone(items)
		fields[key] = items
	}
	return items
}

// NoReference is in the warning for a pod's image that cannot be parsed.
const NoReference = "is not an image reference"

// podImage reports whether it has dealt with a container's image.
func (s *Scanner) podImage(ref string, container map[string]any, at place) bool {
	image, ok := parse(strings.TrimSpace(ref))
	switch {
	case !ok || isPlaceholder(ref):
		s.warnOfPod(fmt.Sprintf("%q %s", s.values.HideKnown(ref), NoReference), at)
	case s.hasSecret(strings.TrimSpace(ref), image, at):
		s.warnOfPod("an image's name holds a password or a token from the values", at)
	case image.Tag == "" && image.Digest == "" && (container["tag"] != nil || container["imageTag"] != nil || container["version"] != nil):
		return false // no pod spec after all, but a reference in parts
	case at.podKind == Pod:
		s.add(image, Pod, at)
	default:
		at.runs = true
		s.take(strings.TrimSpace(ref), image, at.podKind, at)
	}
	return true
}

// warnOfPod says why a pod that would start has no image.
func (s *Scanner) warnOfPod(reason string, at place) {
	key := reason + at.object + at.path
	starts := at.podKind == Pod || at.fragment && at.nesting == 0 && !at.secret
	_, known := s.invalid[key]
	if starts && !known {
		s.invalid[key] = invalidImage{reason, s.describe(at)}
	}
}
