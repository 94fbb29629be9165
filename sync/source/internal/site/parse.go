package site

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// ReadFile is [Parse] for a file.
func ReadFile(file tree.Path) ([]*Object, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	return Parse(text, At(file, 0))
}

// Parse returns the objects in a stream of YAML or JSON, with each List unpacked. It passes over
// the documents that are no objects. With an error it returns those before it.
func Parse(text []byte, file Origin) (objects []*Object, err error) {
	documents, syntax := config.ParseDocuments(file.File, withoutSurrogates(text))
	for _, document := range documents {
		found, err := ObjectsOf(document, file)
		objects = append(objects, found...)
		if err != nil {
			return objects, err
		}
	}
	return objects, syntax
}

// jsonEscape matches an escaped backslash, or a character that is written as two halves of UTF-16.
var jsonEscape = regexp.MustCompile(`\\\\|\\u[dD][89abAB]\w\w\\u\w{4}`)

// withoutSurrogates spells out the one escape of JSON that YAML lacks. Python writes an emoji so.
func withoutSurrogates(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &character) // all of text is valid
		quoted := strconv.QuoteToASCII(character)
		return []byte(quoted[1 : len(quoted)-1])
	})
}

// ObjectsOf is [Parse] for one document.
func ObjectsOf(document *yaml.Node, file Origin) ([]*Object, error) {
	kind := textOf(document, "kind")
	if kind == "" || Field(document, "apiVersion") == nil {
		return nil, nil
	}
	if items := Field(document, "items"); items != nil && strings.HasSuffix(kind, "List") {
		return itemsOf(document, items, file)
	}
	return objectOf(document, file, map[string]any{})
}

// objectOf lays a document over the fields that it may lack.
func objectOf(document *yaml.Node, file Origin, fields map[string]any) ([]*Object, error) {
	value, err := Value(document, file.File)
	if err != nil {
		return nil, err
	}
	own, _ := value.(map[string]any)
	maps.Copy(fields, own)
	delete(fields, "sops")
	file.Line = document.Line
	file.imageLines = map[string]int{}
	noteImageLines(document, file.imageLines)
	return []*Object{NewObject(fields, file)}, nil
}

func itemsOf(list, items *yaml.Node, file Origin) (objects []*Object, err error) {
	if err := checkAliases(list, file.File); err != nil {
		return nil, err
	}
	for _, item := range items.Content {
		found, err := itemOf(list, Unalias(item), file)
		objects = append(objects, found...)
		if err != nil {
			return objects, err
		}
	}
	return objects, nil
}

// itemOf also takes an item as the API server lists it: that of a PodList does not say that it is a Pod.
func itemOf(list, item *yaml.Node, file Origin) ([]*Object, error) {
	kind := strings.TrimSuffix(textOf(list, "kind"), "List")
	if kind == "" || item.Kind != yaml.MappingNode || Field(item, "kind") != nil {
		return ObjectsOf(item, file)
	}
	return objectOf(item, file, map[string]any{"apiVersion": textOf(list, "apiVersion"), "kind": kind})
}

// textOf is [Field] for a scalar. It returns "" for anything else.
func textOf(node *yaml.Node, key string) string {
	if value := Field(node, key); value != nil {
		return value.Value
	}
	return ""
}

func noteImageLines(node *yaml.Node, lines map[string]int) {
	if image := Field(node, "image"); image != nil && image.Kind == yaml.ScalarNode {
		key := imageKey(image.Value)
		lines[key] = cmp.Or(lines[key], image.Line)
	}
	for _, child := range node.Content {
		noteImageLines(child, lines)
	}
}
