package site

import (
	"fmt"
	"math"
	"slices"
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
	documents, syntax := config.ParseDocuments(file.File, text)
	for _, document := range documents {
		found, err := ObjectsOf(document, file)
		objects = append(objects, found...)
		if err != nil {
			return objects, err
		}
	}
	return objects, syntax
}

// ObjectsOf is [Parse] for one document.
func ObjectsOf(document *yaml.Node, file Origin) (objects []*Object, err error) {
	kind := Field(document, "kind")
	if kind == nil || Field(document, "apiVersion") == nil {
		return nil, nil
	}
	if items := Field(document, "items"); items != nil && strings.HasSuffix(kind.Value, "List") {
		return itemsOf(items, file)
	}
	file.Line = document.Line
	value, err := Value(document, file.File)
	if err != nil {
		return nil, err
	}
	file.imageLines = map[string]int{}
	noteImageLines(document, file.imageLines)
	fields, _ := value.(map[string]any)
	delete(fields, "sops")
	return []*Object{NewObject(fields, file)}, nil
}

func itemsOf(list *yaml.Node, file Origin) (objects []*Object, err error) {
	for _, item := range list.Content {
		found, err := ObjectsOf(item, file)
		objects = append(objects, found...)
		if err != nil {
			return objects, err
		}
	}
	return objects, nil
}

// Field returns the value of a key in a mapping, or nil. node may be nil.
func Field(node *yaml.Node, key string) *yaml.Node {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func noteImageLines(node *yaml.Node, lines map[string]int) {
	if image := Field(node, "image"); image != nil && image.Kind == yaml.ScalarNode && lines[image.Value] == 0 {
		lines[image.Value] = image.Line
	}
	for _, child := range node.Content {
		noteImageLines(child, lines)
	}
}

// Value returns a node of a file as encoding/json would decode it. What SOPS has encrypted is [Unknown].
func Value(node *yaml.Node, file string) (any, error) {
	prepare(node, "")
	var value any
	if err := node.Decode(&value); err != nil { // its text may quote a secret
		return nil, &config.Error{
			Position: config.Position{File: file, Line: node.Line},
			Problem:  `a key in this document is no plain text, a value does not fit its "!!" tag, or an alias cannot be merged or expands too far`,
			Remedy:   "correct it, and put a value that begins with a sign such as { in quotes",
		}
	}
	return asJSON(value), nil
}

// prepare makes a node decode as it does for Kubernetes, where a date is text and the last of two equal keys counts.
func prepare(node *yaml.Node, key string) {
	switch {
	case node.Kind == yaml.MappingNode:
		prepareMapping(node)
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			prepare(item, key)
		}
	case strings.HasPrefix(node.Value, "ENC[AES256_GCM,"):
		node.Value = Unknown(key)
	case node.Kind == yaml.ScalarNode && node.ShortTag() == "!!timestamp":
		node.Tag = "!!str"
	}
}

func prepareMapping(node *yaml.Node) {
	places := map[string]int{}
	var pairs []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		prepare(pair[1], key.Value)
		if place, repeated := places[key.Value]; repeated && key.Kind == yaml.ScalarNode {
			pairs[place+1] = pair[1]
			continue
		}
		places[key.Value] = len(pairs)
		pairs = append(pairs, pair...)
	}
	node.Content = pairs
}

func asJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = asJSON(field)
		}
	case map[any]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[fmt.Sprint(key)] = asJSON(field)
		}
		return fields
	case []any:
		for i, item := range value {
			value[i] = asJSON(item)
		}
	case int:
		return float64(value)
	case int64:
		return float64(value)
	case uint64:
		return float64(value)
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return fmt.Sprint(value)
		}
	}
	return value
}
