package helmindex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	helmyaml "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// maxBlockDepth bounds the nesting of an entry in block style, whose indentation would let
// kilobytes of metadata grow to hundreds of megabytes. An ordinary entry has up to 5 levels.
const maxBlockDepth = 16

// mergeKey is no text to YAML unless it is quoted: https://yaml.org/type/merge.html
const mergeKey = "<<"

// encode returns the entry's lines, each after its line break. Each entry is encoded alone,
// so that the whole index is never a tree in memory.
func (e Entry) encode() ([]byte, error) {
	fields, err := e.loadable().fields()
	if err != nil {
		return nil, err
	}
	if hasMergeKey(fields) || depth(fields) > maxBlockDepth {
		return inFlowStyle(fields)
	}
	return inBlockStyle(fields)
}

// fields returns the entry as decoded JSON. sigs.k8s.io/yaml takes this step with a YAML
// parser, which refuses long keys and some control characters, and turns U+0085 into a space.
func (e Entry) fields() (any, error) {
	text, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var fields any
	err = decoder.Decode(&fields)
	return fields, err
}

func hasMergeKey(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if key == mergeKey || hasMergeKey(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, hasMergeKey)
	}
	return false
}

// inBlockStyle writes as helm repo index does. Its library knows which text Helm would take
// for a number or a boolean, but has no way to quote the merge key.
func inBlockStyle(fields any) ([]byte, error) {
	// At its real depth, so that the encoder does all the indenting.
	text, err := helmyaml.Marshal(map[string]map[string][]any{"a": {"b": {fields}}})
	return bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("a:\n  b:")), []byte("\n")), err
}

// inFlowStyle writes one line, with all text in double quotes.
func inFlowStyle(fields any) ([]byte, error) {
	text, err := yaml.Marshal(flowNode(fields))
	return append([]byte("\n  - "), bytes.TrimSuffix(text, []byte("\n"))...), err
}

func flowNode(value any) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, flowNode(key), flowNode(value[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range value {
			node.Content = append(node.Content, flowNode(item))
		}
		return node
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default: // a number or a boolean
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	}
}

// encodeName returns a listed name as a key, which must be on one line.
func encodeName(name string) string {
	if !plainName.MatchString(name) {
		return strconv.Quote(name) // each of Go's escapes means the same in YAML
	}
	key, _ := helmyaml.Marshal(name) // quotes a name such as "true", and takes any string
	return string(bytes.TrimSpace(key))
}
