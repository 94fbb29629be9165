package config

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"
)

// The file is decoded from YAML nodes and not into structs, because only nodes keep a
// value's line and its text: "versions: 1.10" must not become the number 1.1.

// value is a YAML node together with where it stands.
type value struct {
	node *yaml.Node
	file string
	key  string
}

// decoder stores a value in the configuration, or says what is wrong with it.
type decoder func(value) error

func (v value) position() Position { return Position{File: v.file, Line: v.node.Line} }

func (v value) errorf(format string, args ...any) error {
	if v.key == "" {
		return v.position().errorf(format, args...)
	}
	return v.position().errorf("%s: %s", v.key, fmt.Sprintf(format, args...))
}

func (v value) child(key string, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{node: node, file: v.file, key: key}
}

func (v value) null() bool { return v.node.ShortTag() == "!!null" }

// entry is one key of a mapping.
type entry struct{ key, value value }

// entries returns a mapping's keys in order, followed by those that "<<" merges in.
func (v value) entries(merging map[*yaml.Node]bool) ([]entry, error) {
	if v.node.Kind != yaml.MappingNode {
		return nil, v.errorf(`expected "key: value" lines here; check the indentation and the space after the colon`)
	}
	merging[v.node] = true
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child("", pair[0])
		name := key.node.Value
		if line, ok := lines[name]; ok {
			return nil, key.errorf("key %q is already set on line %d; merge the two", name, line)
		}
		lines[name] = key.node.Line
		if key.node.ShortTag() != "!!merge" {
			own = append(own, entry{key, v.child(name, pair[1])})
			continue
		}
		for _, source := range v.child(name, pair[1]).items() {
			if merging[source.node] {
				continue
			}
			more, err := source.entries(merging)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
		}
	}
	for _, e := range merged {
		if _, ok := lines[e.key.node.Value]; !ok {
			lines[e.key.node.Value] = e.key.node.Line
			own = append(own, e)
		}
	}
	return own, nil
}

// items returns a list's items. A single value counts as a list of one.
func (v value) items() []value {
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(v.key, node)
	}
	return items
}

// mapping decodes a mapping whose keys the user chooses.
func mapping(each func(entry) error) decoder {
	return func(v value) error {
		if v.null() {
			return nil
		}
		entries, err := v.entries(map[*yaml.Node]bool{})
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := each(e); err != nil {
				return err
			}
		}
		return nil
	}
}

// fields are the keys that a mapping may have.
type fields map[string]decoder

func (f fields) decode(v value) error { return mapping(f.decodeEntry)(v) }

func (f fields) decodeEntry(e entry) error {
	name := e.key.node.Value
	decode, ok := f[name]
	if !ok {
		return e.key.errorf("unknown key %q; %s", name, useOneOf(slices.Sorted(maps.Keys(f))))
	}
	return decode(e.value)
}

// list decodes each item of a list, and passes over empty ones.
func list(each decoder) decoder {
	return func(v value) error {
		for _, item := range v.items() {
			if item.null() {
				continue
			}
			if err := each(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// keep holds a value back until the keys beside it are known.
func keep(dst *value) decoder {
	return func(v value) error {
		*dst = v
		return nil
	}
}
