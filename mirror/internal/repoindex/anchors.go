package repoindex

import (
	"cmp"
	"errors"

	"go.yaml.in/yaml/v4"
)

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
