package site

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config"
)

const (
	mergeKey = "<<"
	// maxAliased bounds the bytes that aliases add to a document. The decoder's own limit counts
	// only nodes, and so lets a long text be repeated until its JSON fills the memory.
	maxAliased = 4 << 20
	// nodeSize is what a node counts for beside its text.
	nodeSize = 16
)

// Unalias returns what an alias stands for, and any other node as it is.
func Unalias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// mergedInto returns what the merge keys of a mapping bring, with the one first that outranks the others.
func mergedInto(mapping *yaml.Node) (merged []*yaml.Node) {
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key := mapping.Content[i]
		value := mapping.Content[i+1]
		switch {
		case key.Value != mergeKey || key.ShortTag() != "!!merge":
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	return merged
}

// checkAliases returns an error unless the aliases in node are safe to follow.
func checkAliases(node *yaml.Node, file string) error {
	room := aliasBudget(maxAliased)
	if room.holds(node, false) {
		return nil
	}
	return &config.Error{
		Position: config.Position{File: file, Line: node.Line},
		Problem:  fmt.Sprintf("the aliases in this document expand too far, past the limit of %d MiB", maxAliased>>20),
		Remedy:   "use fewer, and none inside its own anchor",
	}
}

// aliasBudget is the number of bytes that aliases may still add.
type aliasBudget int

func (r *aliasBudget) holds(node *yaml.Node, aliased bool) bool {
	aliased = aliased || node.Kind == yaml.AliasNode
	node = Unalias(node)
	if aliased {
		*r -= aliasBudget(nodeSize + len(node.Value))
	}
	return *r >= 0 && !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !r.holds(child, aliased) })
}
