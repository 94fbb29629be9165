// Package yamledit changes values in a person's YAML file, and leaves every other byte as it is.
package yamledit

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Replace returns a file from [ParseAll] with new values for some scalars and aliases. It reports
// false unless every other value reads as it did.
func (d *Document) Replace(values map[*yaml.Node]string) ([]byte, bool) {
	want := d.tokens(values)
	return d.replace(values, []quoting{inPlace, quotePlain}, func(data []byte) bool {
		got, err := ParseAll(data, d.mask)
		return err == nil && slices.Equal(got.tokens(nil), want)
	})
}

// ReplaceIf writes whole values, and takes the caller's own check of the result. That also tells
// whether the new values can keep the style of the old ones, or need double quotes.
func (d *Document) ReplaceIf(values map[*yaml.Node]string, accept func(data []byte) bool) ([]byte, bool) {
	return d.replace(values, []quoting{keepStyle, doubleQuote}, accept)
}

func (d *Document) replace(values map[*yaml.Node]string, styles []quoting, accept func(data []byte) bool) ([]byte, bool) {
	for _, style := range styles {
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
