package scan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// maxNesting bounds how often a string is taken apart within a string.
const maxNesting = 8

// place is where the walk stands, and what it has learned on the way there.
type place struct {
	source, object, path string

	kind    Kind     // of an image found here
	podKind Kind     // of an image found in a pod spec here
	hint    hint     // what the nearest name says
	name    name     // the nearest name
	shared  defaults // the parts of a reference that enclosing settings supply
	nesting int      // how many strings deep this is
	wary    bool     // a lone word is no image: in free text, or in a section that is switched off
	test    bool     // in an object that only helm test creates
	draft   bool     // in values, which templates may yet alter
	secret  bool     // in a Secret, whose keys are not told either

	inherited clues        // from the mappings around this place
	container naming.Image // the image of the container that this place is in

	runs     bool           // this is a container's own image, which the kubelet takes as it stands
	guessed  bool           // what is found here was put together from parts that stand apart
	literal  bool           // in values with no chart, which alone could tell what a missing tag stands for
	fragment bool           // in an object from which parts are missing
	pod      map[string]any // the pod spec whose containers or volumes these are
	holder   *Object        // the object around this place, if an installer here would be applied
}

// describe says where a place is. Its names may come from the values.
func (s *Scanner) describe(p place) string {
	if p.object == "" && p.path == "" {
		return p.source
	}
	where := s.values.Hide(p.object + " " + strings.TrimPrefix(p.path, "."))
	if p.source == "" {
		return where
	}
	return where + " in " + p.source
}

// field moves to a named child.
func (p place) field(key string) place {
	if !p.secret {
		p.path += "." + key
	}
	return p.named(key)
}

func (p place) named(key string) place {
	parent := p.name
	p.name = parseName(key)
	p.hint = p.name.hint(parent, p.hint)
	return p
}

// item moves to an element of a list, which goes by its name if it has one.
func (p place) item(i int, value any) place {
	if !p.secret {
		p.path += "[" + cmp.Or(scalar(lookup(value, "name")), strconv.Itoa(i)) + "]"
	}
	return p
}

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
	at.wary = at.wary || fields["enabled"] == false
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
			group = append(group, setting{child.name, scalar(value), child})
		}
	}
	return group, nested
}

// child moves to a field of a mapping, which may change the rules there.
func (p place) child(fields map[string]any, key string) place {
	p = p.field(key)
	if isPassive(fields, key) {
		p.holder = nil
	}
	if key == "stringData" { // what a Secret is made from, in values or a custom resource
		return p.inSecret()
	}
	return p
}

func sortedKeys(fields map[string]any) []string { return slices.Sorted(maps.Keys(fields)) }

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
			words = append(words, setting{value: word, at: here})
		} else if key, value, ok := variable(item); ok {
			variables = append(variables, setting{value: value, at: here}.called(key))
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
