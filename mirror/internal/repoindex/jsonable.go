package repoindex

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// notFinite matches the floats that JSON has no way to write: https://yaml.org/type/float.html
var notFinite = regexp.MustCompile(`(?i)^[-+]?\.(inf|nan)$`)

// makeJSONable changes a tree so that it decodes to what JSON can hold, as a chart's metadata
// must. Each key becomes text, as does each value that JSON has no type for. The tree's aliases
// must have passed [expansion].
func makeJSONable(node *yaml.Node) {
	node = follow(node)
	if node.Kind == yaml.MappingNode {
		node.Content = jsonablePairs(node.Content)
		for pair := range slices.Chunk(node.Content, 2) {
			makeJSONable(pair[1])
		}
		return
	}
	if node.Tag == "!!merge" || node.Tag == "!!timestamp" || node.Tag == "!!float" && notFinite.MatchString(node.Value) {
		node.Tag = "!!str"
	}
	for _, item := range node.Content {
		makeJSONable(item)
	}
}

// jsonablePairs takes a << that has nothing to merge for a plain key, which is how helm repo index
// writes an annotation of that name. It drops a pair whose key is a list or a mapping.
func jsonablePairs(content []*yaml.Node) []*yaml.Node {
	kept := content[:0]
	for pair := range slices.Chunk(content, 2) {
		key := follow(pair[0])
		value := pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			continue
		case key.Tag == "!!merge" && value.Kind == yaml.AliasNode && isEmpty(value.Alias):
			continue // its anchor may lie in another piece
		case key.Tag == "!!merge" && mergeable(value):
		case key.Tag != "!!str":
			key = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: key.Value}
		}
		kept = append(kept, key, value)
	}
	return kept
}

// mergeable reports whether node is a mapping, or a list of them.
func mergeable(node *yaml.Node) bool {
	noMapping := func(node *yaml.Node) bool { return follow(node).Kind != yaml.MappingNode }
	if node.Kind == yaml.SequenceNode {
		return !slices.ContainsFunc(node.Content, noMapping)
	}
	return !noMapping(node)
}
