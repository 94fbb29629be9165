package chartfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// metaschema matches the documents that are built into Helm's validator.
var metaschema = regexp.MustCompile(`^https?://json-schema\.org/(schema|draft-0[467]/schema|draft/(2019-09|2020-12)/(schema|meta/[a-z-]+))$`)

func (t *tree) remoteSchemas() []string {
	var found []string
	for _, c := range t.all() {
		for _, address := range remoteReferences(c.schema) {
			if len(found) == maxRemoteSchemas {
				return found
			}
			found = append(found, c.path+schemaJSON+": "+address)
		}
	}
	return found
}

// remoteReferences lists the documents that Helm fetches over HTTP to compile a
// schema. It does not run the compiler, which stops at the first that it lacks.
func remoteReferences(data []byte) []string {
	values := bytes.Count(data, []byte("{")) + bytes.Count(data, []byte("[")) + bytes.Count(data, []byte(","))
	if len(data) > maxSchemaSize || values > maxSchemaValues {
		return nil
	}
	var keywords map[string]any
	if json.Unmarshal(bytes.TrimPrefix(data, []byte(utf8BOM)), &keywords) != nil {
		return nil // Helm's loader takes any bytes as a schema
	}
	base := &url.URL{Scheme: "file", Path: "/" + schemaJSON}
	s := schemaSearch{local: map[string]*schemaNode{}, remote: map[string]bool{}}
	top := s.index(keywords, base)
	s.local[base.String()] = top
	for pending := []*schemaNode{top}; len(pending) > 0; {
		pending = append(pending[1:], s.visit(pending[0])...)
	}
	return slices.Sorted(maps.Keys(s.remote))
}

// schemaSearch follows references from the top of a schema, so that an unused
// definition counts no more than it does for Helm.
type schemaSearch struct {
	local  map[string]*schemaNode // by the URL of an $id or an anchor
	remote map[string]bool
}

// visit notes what a schema fetches, and returns the schemas that it leads to.
func (s *schemaSearch) visit(node *schemaNode) []*schemaNode {
	if node == nil || node.visited {
		return nil
	}
	node.visited = true
	if dialect := resolve(node.base, node.text("$schema")); dialect != nil {
		s.fetch(dialect)
	}
	next := node.applied()
	for _, keyword := range []string{"$ref", "$dynamicRef"} {
		target := resolve(node.base, node.text(keyword))
		if target == nil {
			continue
		}
		switch document := s.local[withFragment(target, "")]; {
		case document == nil:
			s.fetch(target)
		case strings.HasPrefix(target.Fragment, "/"):
			next = append(next, document.at(target.Fragment))
		default:
			next = append(next, s.local[withFragment(target, target.Fragment)])
		}
	}
	return next
}

func (s *schemaSearch) fetch(address *url.URL) {
	document := withFragment(address, "")
	isHTTP := address.Scheme == "http" || address.Scheme == "https"
	if isHTTP && !metaschema.MatchString(document) {
		s.remote[document] = true
	}
}

// resolve returns nil for a reference that is absent or no usable URL.
func resolve(base *url.URL, reference string) *url.URL {
	address, err := base.Parse(reference)
	if reference == "" || err != nil || len(address.String()) > maxSchemaURL {
		return nil
	}
	return address
}

func withFragment(address *url.URL, fragment string) string {
	changed := *address
	changed.Fragment = fragment
	changed.RawFragment = ""
	return changed.Redacted()
}

// schemaNode is an object or an array in a JSON Schema document. Any object may
// be used as a schema, since a reference can point anywhere.
type schemaNode struct {
	keywords map[string]any         // nil for an array
	children map[string]*schemaNode // by key or by index
	base     *url.URL               // against which its references resolve
	visited  bool
}

// index returns the node for a JSON value, and records each $id and anchor in it.
func (s *schemaSearch) index(value any, base *url.URL) *schemaNode {
	members := map[string]any{}
	node := &schemaNode{base: base}
	switch value := value.(type) {
	case map[string]any:
		node.keywords = value
		members = value
		s.register(node)
	case []any:
		for i, item := range value {
			members[strconv.Itoa(i)] = item
		}
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !hasMembers(members[key]) {
			continue
		}
		if node.children == nil {
			node.children = map[string]*schemaNode{}
		}
		node.children[key] = s.index(members[key], node.base)
	}
	return node
}

func hasMembers(value any) bool {
	object, _ := value.(map[string]any)
	array, _ := value.([]any)
	return len(object)+len(array) > 0
}

func (s *schemaSearch) register(node *schemaNode) {
	if id := resolve(node.base, node.text("$id")); id != nil {
		node.base = id
		s.local[withFragment(id, id.Fragment)] = node
	}
	if anchor := cmp.Or(node.text("$anchor"), node.text("$dynamicAnchor")); anchor != "" {
		s.local[withFragment(node.base, anchor)] = node
	}
}

func (n *schemaNode) text(keyword string) string {
	text, _ := n.keywords[keyword].(string)
	return text
}

// applied returns the subschemas that take part in validation.
func (n *schemaNode) applied() []*schemaNode {
	var subs []*schemaNode
	for keyword, child := range n.children {
		switch keyword {
		case "properties", "patternProperties", "dependencies", "dependentSchemas",
			"allOf", "anyOf", "oneOf", "prefixItems":
			subs = slices.AppendSeq(subs, maps.Values(child.children))
		case "not", "if", "then", "else", "items", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames":
			if child.keywords == nil { // before draft 2020-12, items may be a list
				subs = slices.AppendSeq(subs, maps.Values(child.children))
			} else {
				subs = append(subs, child)
			}
		}
	}
	return subs
}

// at follows a JSON pointer (RFC 6901), and returns nil if it leads nowhere.
func (n *schemaNode) at(pointer string) *schemaNode {
	for token := range strings.SplitSeq(pointer[1:], "/") {
		key := strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
		n = n.children[key]
		if n == nil {
			return nil
		}
	}
	return n
}
