package scan

import (
	"cmp"
	"slices"
	"strconv"
)

// maxNesting bounds how often a string is taken apart within a string.
const maxNesting = 8

func (s *Scanner) walk(value any, at place) {
	switch value := value.(type) {
	case map[string]any:
		s.object(value, at)
	case []any:
		s.list(value, at)
	case string:
		s.text(value, at)
	}
}

func (s *Scanner) object(fields map[string]any, at place) {
	if s.specialKind(fields, at) || s.nestedInstaller(fields, at) {
		return
	}
	at.shared = at.shared.within(fields)
	at.noBareNames = at.noBareNames || fields["enabled"] == false
	group, nested := split(fields, at)
	all := newSiblings(group, at)
	all.off = fields["enabled"] == false && at.holder != nil && at.nesting == 0
	at.inherited = all.common
	for _, key := range nested {
		child := at.child(fields, key)
		if !s.podField(fields, key, child) {
			s.walk(fields[key], child)
		}
	}
	s.siblings(group, all)
}

// split returns the scalars of a mapping, and the keys of its mappings and lists.
func split(fields map[string]any, at place) (group []setting, nested []string) {
	for _, key := range sortedKeys(fields) {
		if isInert(key) || isRecord(fields, key) {
			continue
		}
		switch value := fields[key].(type) {
		case map[string]any, []any:
			nested = append(nested, key)
		default:
			child := at.child(fields, key)
			group = append(group, setting{child.name, scalar(value), &child})
		}
	}
	return group, nested
}

func sortedKeys(fields map[string]any) []string {
	keys := make([]string, 0, len(fields))
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// isInert reports whether a key holds text for people, or picks out other objects.
func isInert(key string) bool {
	switch key {
	case "description", "summary", "example", "_example", "examples", "alm-examples", "labels", "matchLabels", "nodeSelector", "tolerations":
		return true
	}
	return false
}

// isRecord reports whether a key holds what a cluster has noted of an object, which may be out of date.
func isRecord(fields map[string]any, key string) bool {
	switch key {
	case "managedFields", "kubectl.kubernetes.io/last-applied-configuration":
		return true
	case "status":
		return fields["kind"] != nil
	}
	return false
}

// list reads strings as a command line, and name-and-value pairs as an environment.
func (s *Scanner) list(items []any, at place) {
	var words, variables []setting
	for i, item := range items {
		here := at.item(i, item)
		if word, ok := item.(string); ok {
			words = append(words, setting{value: word, at: new(here)})
		} else if key, value, ok := variable(item); ok {
			variables = append(variables, setting{value: value, at: new(here)}.called(key))
		} else {
			s.walk(item, here)
		}
	}
	s.settings(pairUp(words), at)
	s.settings(variables, at)
}

// variable reads an environment variable, or a parameter of a pipeline or template.
func variable(item any) (key, value string, ok bool) {
	key = scalar(lookup(item, "name"))
	value = cmp.Or(scalar(lookup(item, "value")), scalar(lookup(item, "default")))
	return key, value, key != "" && value != "" && lookup(item, "image") == nil
}

// lookup follows keys down through mappings, and returns nil where one is missing.
func lookup(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// scalar returns a string or number as text, and anything else as "".
func scalar(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}
