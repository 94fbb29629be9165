package yamledit

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Follow returns the node that an alias stands for, and any other node as it is.
func Follow(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Walk visits a node and all below it in the order of the text, without following aliases.
func Walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		Walk(child, visit)
	}
}

// Pair is an entry of a mapping.
type Pair struct {
	Key   string
	Value *yaml.Node
}

// Pairs flattens a mapping and its merges in the order in which the parser of Helm and Kubernetes
// applies them. Unlike in https://yaml.org/type/merge.html, a merge overrides the keys before it.
// Check [ExpandedSize] first.
func Pairs(node *yaml.Node) []Pair {
	var all []Pair
	node = Follow(node)
	switch node.Kind {
	case yaml.SequenceNode:
		for _, merged := range slices.Backward(node.Content) {
			all = append(all, Pairs(merged)...)
		}
	case yaml.MappingNode:
		for entry := range slices.Chunk(node.Content, 2) {
			key := entry[0]
			value := entry[1]
			if key.Tag == "!!merge" {
				all = append(all, Pairs(value)...)
			} else {
				all = append(all, Pair{Follow(key).Value, value})
			}
		}
	}
	return all
}

// ExpandedSize is about the length of a document with its aliases written out.
// It stops counting just past limit.
func ExpandedSize(root *yaml.Node, limit int) int {
	tooLarge := limit + 1
	anchored := map[*yaml.Node]int{}
	var measure func(*yaml.Node) int
	measure = func(node *yaml.Node) int {
		if node.Kind == yaml.AliasNode {
			if size, done := anchored[node.Alias]; done {
				return size
			}
			return tooLarge // it stands inside its own anchor
		}
		size := 1 + len(node.Value)
		for _, child := range node.Content {
			size = min(size+measure(child), tooLarge)
		}
		if node.Anchor != "" {
			anchored[node] = size
		}
		return size
	}
	return measure(root)
}
