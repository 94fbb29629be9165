package chartfile

import (
	"errors"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config/yamledit"
)

var errNotEditable = errors.New("a repository or digest cannot be changed without changing something else; write it out as a plain value of its own, with no anchor or tag")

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
			return nil, errNotEditable
		}
		values[node] = a.value
	}
	out, ok := doc.ReplaceIf(values, func(out []byte) bool {
		var got T
		return decode(out, &got) == nil && reflect.DeepEqual(got, want)
	})
	if !ok {
		return nil, errNotEditable
	}
	return out, nil
}

// lookup returns the value that Helm takes for a key, or nil. Of equal keys the
// last wins. Of keys that differ in case the greatest wins, since Helm sorts
// them into JSON and then decodes that without regard to case.
func lookup(mapping *yaml.Node, name string) *yaml.Node {
	var best yamledit.Pair
	for _, p := range yamledit.Pairs(mapping) {
		if strings.EqualFold(p.Key, name) && p.Key >= best.Key {
			best = p
		}
	}
	return best.Value
}
