// Package yamledit changes values in a person's YAML file, and leaves every other byte as it is.
package yamledit

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Replace returns the file with new values for some scalars and aliases. It reports false unless
// every other value reads as it did.
func (d *Document) Replace(values map[*yaml.Node]string) ([]byte, bool) {
	want := d.tokens(values)
	return d.ReplaceIf(values, func(data []byte) bool {
		got, err := Parse(data)
		return err == nil && slices.Equal(got.tokens(nil), want)
	})
}

// ReplaceIf is [Document.Replace] with the caller's own check of the result. That also tells
// whether the new values can keep the style of the old ones, or need double quotes.
func (d *Document) ReplaceIf(values map[*yaml.Node]string, accept func(data []byte) bool) ([]byte, bool) {
	for _, style := range []quoting{keepStyle, doubleQuote} {
		data, ok := d.with(values, style)
		if ok && accept(data) {
			return data, true
		}
	}
	return nil, false
}

// token is what one node says, however it is written.
type token struct {
	kind     yaml.Kind
	value    string
	children int
}

func (d *Document) tokens(values map[*yaml.Node]string) (all []token) {
	Walk(d.Root, func(node *yaml.Node) {
		t := token{Follow(node).Kind, Follow(node).Value, len(node.Content)}
		if value, ok := values[node]; ok {
			t.value = value
		}
		all = append(all, t)
	})
	return all
}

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
