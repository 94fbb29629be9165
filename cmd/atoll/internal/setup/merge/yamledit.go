package merge

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// editor changes a tree of nodes in place. In all its methods, nil is a node that is absent.
type editor struct {
	// keepsEdits leaves a person's edits alone where nothing new is generated.
	keepsEdits bool
}

// update returns what have becomes, now that fresh is generated in place of old.
func (e editor) update(have, old, fresh *yaml.Node) (*yaml.Node, error) {
	generated := cmp.Or(fresh, old)
	switch {
	case generated == nil || e.keepsEdits && reflect.DeepEqual(data(old), data(fresh)):
		return have, nil
	case have == nil || have.Tag == "!!null":
		return fresh, nil
	case generated.Kind == yaml.ScalarNode:
		return updateScalar(have, old, fresh), nil
	case have.Kind != generated.Kind:
		return nil, fmt.Errorf("line %d should begin a %s", have.Line, map[yaml.Kind]string{yaml.MappingNode: "mapping", yaml.SequenceNode: "list"}[generated.Kind])
	}
	update := e.updateList
	if have.Kind == yaml.MappingNode {
		update = e.updateMapping
	}
	if len(have.Content) == 0 {
		have.Style = generated.Style // or {} would put all on one line
	}
	if err := update(have, old, fresh); err != nil || fresh == nil && len(have.Content) == 0 {
		return nil, err
	}
	return have, nil
}

func updateScalar(have, old, fresh *yaml.Node) *yaml.Node {
	switch {
	case fresh == nil && reflect.DeepEqual(data(have), data(old)):
		return nil
	case fresh == nil || reflect.DeepEqual(data(have), data(fresh)):
		return have
	default:
		fresh.HeadComment = have.HeadComment
		fresh.LineComment = have.LineComment
		fresh.FootComment = have.FootComment
		return fresh
	}
}

func (e editor) updateMapping(have, old, fresh *yaml.Node) error {
	for pair := range slices.Chunk(slices.Concat(content(fresh), content(old)), 2) {
		key := pair[0].Value
		if keyIndex(fresh, key) >= 0 && pair[1] != value(fresh, key) {
			continue // old has it too
		}
		updated, err := e.update(value(have, key), value(old, key), value(fresh, key))
		switch i := keyIndex(have, key); {
		case err != nil:
			return err
		case i >= 0 && updated != nil:
			have.Content[i+1] = updated
		case i >= 0:
			have.Content = slices.Delete(have.Content, i, i+2)
		case updated != nil:
			have.Content = append(have.Content, pair[0], updated)
		}
	}
	return nil
}

func (e editor) updateList(have, old, fresh *yaml.Node) error {
	for _, was := range content(old) {
		if i := itemIndex(have, was); i >= 0 && itemIndex(fresh, was) < 0 {
			rest, err := e.retire(have.Content[i], was)
			if err != nil {
				return err
			}
			have.Content[i] = rest
			have.Content = slices.DeleteFunc(have.Content, isNil)
		}
	}
	next := 0 // a new item follows the generated one before it
	for _, want := range content(fresh) {
		i := itemIndex(have, want)
		if e.keepsEdits && i < 0 && itemIndex(old, want) >= 0 {
			continue // the person deleted it
		}
		updated, err := e.update(item(have, want), item(old, want), want)
		switch {
		case err != nil:
			return err
		case i >= 0:
			have.Content[i] = updated
			next = i + 1
		case updated != nil:
			have.Content = slices.Insert(have.Content, next, updated)
			next++
		}
	}
	return nil
}

// retire returns what is left of an item that is no longer generated: nothing, unless it
// holds a list with items of a person's, which then keep their name.
func (e editor) retire(have, old *yaml.Node) (*yaml.Node, error) {
	if old.Kind != yaml.MappingNode {
		return nil, nil
	}
	generated := *old
	generated.Content = old.Content[2:]
	err := e.updateMapping(have, &generated, nil)
	for pair := range slices.Chunk(generated.Content, 2) {
		if list := value(have, pair[0].Value); list != nil && list.Kind == yaml.SequenceNode && list.Content[0].Kind == yaml.MappingNode {
			return have, err
		}
	}
	return nil, err
}

func content(node *yaml.Node) []*yaml.Node {
	if node == nil {
		return nil
	}
	return node.Content
}

func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; i < len(content(mapping)) && mapping.Kind == yaml.MappingNode; i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func value(mapping *yaml.Node, key string) *yaml.Node {
	if i := keyIndex(mapping, key); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}

// itemIndex finds the item that stands for the same thing as a generated one.
func itemIndex(list, generated *yaml.Node) int {
	identity := data
	if value(generated, "kind") != nil {
		identity = func(n *yaml.Node) any {
			return [2]any{data(value(n, "kind")), data(value(value(n, "metadata"), "name"))}
		}
	} else if generated.Kind == yaml.MappingNode {
		identity = func(n *yaml.Node) any { return data(value(n, generated.Content[0].Value)) }
	}
	wanted := identity(generated)
	return slices.IndexFunc(content(list), func(n *yaml.Node) bool { return reflect.DeepEqual(identity(n), wanted) })
}

func item(list, generated *yaml.Node) *yaml.Node {
	if i := itemIndex(list, generated); i >= 0 {
		return list.Content[i]
	}
	return nil
}
