package chartfile

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config/yamledit"
)

var errEntangled = errors.New("a repository or digest cannot be changed without changing something else; write it out as a plain value of its own, with no anchor or tag")

// field finds a value in a document. It returns a scalar, an alias, or nil.
type field func(root *yaml.Node) *yaml.Node

func digestField(root *yaml.Node) *yaml.Node { return lookup(root, "digest") }

func repositoryField(dependency int) field {
	return func(root *yaml.Node) *yaml.Node {
		list := yamledit.Follow(lookup(root, "dependencies"))
		if list == nil || dependency >= len(list.Content) {
			return nil
		}
		return lookup(list.Content[dependency], "repository")
	}
}

// assignment gives a field a new value.
type assignment struct {
	field field
	value string
}

// edit decodes data as Helm does, lets mutate change the result and say what it
// changed, and makes the same changes to the text. It returns only text that
// Helm reads as exactly the mutated value.
func edit[T any](data []byte, mutate func(*T) []assignment) ([]byte, error) {
	var want T
	if err := decode(data, &want); err != nil {
		return nil, err
	}
	assignments := mutate(&want)
	if len(assignments) == 0 {
		return data, nil
	}
	doc, err := yamledit.Parse(data)
	if err != nil {
		return nil, err
	}
	values := map[*yaml.Node]string{}
	for _, a := range assignments {
		node := a.field(doc.Root)
		if node == nil {
			return nil, errEntangled
		}
		values[node] = a.value
	}
	out, ok := doc.ReplaceIf(values, func(out []byte) bool {
		var got T
		return decode(out, &got) == nil && reflect.DeepEqual(got, want)
	})
	if !ok {
		return nil, errEntangled
	}
	return out, nil
}

// lookup returns the value that Helm takes for a key, or nil. Of equal keys the
// last wins. Of keys that differ in case the greatest wins, since Helm sorts
// them into JSON and then decodes that without regard to case.
func lookup(mapping *yaml.Node, name string) *yaml.Node {
	var best pair
	for _, p := range pairs(mapping) {
		if strings.EqualFold(p.key, name) && p.key >= best.key {
			best = p
		}
	}
	return best.value
}

type pair struct {
	key   string
	value *yaml.Node
}

// pairs flattens a mapping and its merges in the order in which Helm's parser
// applies them. Unlike in https://yaml.org/type/merge.html, a merge overrides
// the keys before it.
func pairs(node *yaml.Node) []pair {
	var all []pair
	switch node = yamledit.Follow(node); node.Kind {
	case yaml.SequenceNode:
		for _, merged := range slices.Backward(node.Content) {
			all = append(all, pairs(merged)...)
		}
	case yaml.MappingNode:
		for entry := range slices.Chunk(node.Content, 2) {
			if key, value := entry[0], entry[1]; key.Tag == "!!merge" {
				all = append(all, pairs(value)...)
			} else {
				all = append(all, pair{yamledit.Follow(key).Value, value})
			}
		}
	}
	return all
}

// expandedSize is about the length of a document with its aliases written out.
// It stops counting just past maxManifestSize.
func expandedSize(root *yaml.Node) int {
	const tooLarge = maxManifestSize + 1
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
