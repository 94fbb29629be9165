package repoindex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

func decodeJSON(text []byte) (*record, error) {
	var entry record
	err := json.Unmarshal(text, &entry)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return &entry, nil
	}
	return &entry, err
}

// parseYAML returns the root of the first document in text, which starts on line.
func parseYAML(text []byte, line int32) (*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(anchors{}))
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	err = loader.Load(&document)
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, fmt.Errorf("the text from line %d is not valid YAML: %s", line, syntax.Message)
	}
	if err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// decodeYAML puts the keys in lower case first. The library knows a field such as AppVersion
// only so, since Helm gives it no YAML tag.
func decodeYAML(node *yaml.Node) (*record, error) {
	makeJSONable(node)
	var fields map[string]yaml.Node
	if err := loadLeniently(node, &fields); err != nil {
		return nil, err
	}
	lowered := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToLower(name)}
		lowered.Content = append(lowered.Content, key, new(fields[name]))
	}
	var entry record
	err := loadLeniently(lowered, &entry)
	return &entry, err
}

// loadLeniently passes over values of the wrong type. Of a repeated key the last wins, as in JSON.
func loadLeniently(node *yaml.Node, dst any) error {
	err := node.Load(dst, yaml.WithUniqueKeys(false))
	if _, mistyped := errors.AsType[*yaml.LoadErrors](err); mistyped {
		return nil
	}
	return err
}

// nodeSize is counted for each node that an alias adds, beside its text.
const nodeSize = 16

var errAliases = errors.New("its YAML aliases refer to themselves or expand past the limit")

// anchors is a plugin for the YAML library that takes an unknown anchor for null. It may lie in
// another piece, as those do by which PyYAML shares a date, and must not cost the entry.
type anchors map[string]*yaml.Node

func (a anchors) NewAliasDataContext(yaml.AliasDataServices) (yaml.AliasDataContext, error) {
	return a, nil
}

func (anchors) BeginDocument() error { return nil }
func (anchors) EndDocument() error   { return nil }

func (a anchors) DefineAnchor(name string, node *yaml.Node) error {
	a[name] = node
	return nil
}

func (a anchors) ResolveAlias(name string) (*yaml.Node, bool, error) {
	return cmp.Or(a[name], &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}), true, nil
}

// expansion returns the bytes that aliases add to node. It stops once they pass limit, since a
// few lines can stand for gigabytes, and the library's own check counts nodes and not their text.
func expansion(node *yaml.Node, aliased bool, limit int) int {
	if node.Kind == yaml.AliasNode {
		return expansion(node.Alias, true, limit)
	}
	size := 0
	if aliased {
		size = nodeSize + len(node.Value)
	}
	for _, child := range node.Content {
		if size > limit {
			break
		}
		size += expansion(child, aliased, limit-size)
	}
	return size
}
