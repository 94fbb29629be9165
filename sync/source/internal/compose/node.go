package compose

import (
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// The tags by which a value replaces an earlier file's: https://docs.docker.com/reference/compose-file/merge/#reset-value
const (
	resetTag    = "!reset"
	overrideTag = "!override"
)

func isReplacing(node *yaml.Node) bool { return node.Tag == resetTag || node.Tag == overrideTag }

// fieldsOf returns a mapping's values, with those that "<<" merges in. Any other node, or nil, has none.
func fieldsOf(node *yaml.Node) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	var decoded map[string]yaml.Node
	if node == nil || node.Kind != yaml.MappingNode || node.Decode(&decoded) != nil {
		return fields
	}
	for key, value := range decoded {
		fields[key] = site.Unalias(&value)
	}
	return fields
}

// itemsOf returns a list's items, or a single value as a list of one.
func itemsOf(node *yaml.Node) (items []*yaml.Node) {
	if node == nil || isNull(node) || node.Tag == resetTag {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	for _, item := range node.Content {
		items = append(items, site.Unalias(item))
	}
	return items
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// textOf returns a scalar, or "" for any other node or nil.
func textOf(node *yaml.Node) string {
	if node == nil || isNull(node) {
		return ""
	}
	return node.Value
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
}

func mapping(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(key), value}}
}
