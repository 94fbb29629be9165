package repoindex

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// record decodes the entry in a piece.
func (r *archiveReader) record(p piece) (*record, error) {
	text, err := r.read(p.text)
	if err != nil {
		return nil, err
	}
	switch p.form {
	case unreadable:
		return nil, errors.New(string(text))
	case jsonEntry:
		return decodeJSON(text)
	}
	list, err := parseYAML(bytes.NewReader(text), p.line)
	if err != nil {
		return nil, err
	}
	if expansion(list, false, len(text)) > len(text) {
		return nil, errAliases
	}
	return decodeYAML(list.Content[0])
}

func decodeJSON(text []byte) (*record, error) {
	var entry record
	err := json.Unmarshal(text, &entry)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return &entry, nil
	}
	return &entry, err
}

// parseYAML returns the root of the first document in r, which starts on line.
func parseYAML(r io.Reader, line int) (*yaml.Node, error) {
	loader, err := yaml.NewLoader(r, yaml.WithPlugin(anchors{}))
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
