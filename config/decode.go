package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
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

func (v value) hasAnchor() bool {
	return v.node.Anchor != "" || slices.ContainsFunc(v.node.Content, func(n *yaml.Node) bool { return value{node: n}.hasAnchor() })
}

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
		return e.key.errorf("unknown key %q; %s", name, f.suggest(name))
	}
	return decode(e.value)
}

func (f fields) suggest(name string) string { return suggest(name, slices.Sorted(maps.Keys(f))) }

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

// scalar decodes a single value from its text.
func scalar[T any](dst *T, parse func(string) (T, error)) decoder {
	return func(v value) (err error) {
		if v.node.Kind != yaml.ScalarNode {
			return v.errorf("expected one value, not a list or a mapping; put it in quotes if it has brackets or a colon")
		}
		if v.null() {
			return v.errorf("it has no value; give one or remove the key")
		}
		if *dst, err = parse(v.node.Value); err != nil {
			return v.errorf("%v", err)
		}
		return nil
	}
}

// scalars decodes a list of single values.
func scalars[T any](dst *[]T, parse func(string) (T, error)) decoder {
	return list(func(v value) error {
		var item T
		err := scalar(&item, parse)(v)
		*dst = append(*dst, item)
		return err
	})
}

func verbatim(s string) (string, error) { return s, nil }

func word(s string) (string, error) {
	if s = strings.TrimSpace(s); s == "" {
		return "", errors.New("it is empty; give a value or remove the key")
	}
	return s, nil
}

func boolean(s string) (b bool, err error) {
	if yaml.Unmarshal([]byte(s), &b) != nil || s == "" {
		return false, fmt.Errorf("%q is neither true nor false; write one of the two", s)
	}
	return b, nil
}

func count(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a count; write a whole number from 1 up", s)
	}
	return n, nil
}

func duration(s string) (time.Duration, error) {
	text, unit := strings.TrimSpace(s), time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	}
	const century = 100 * 365 * 24 * time.Hour
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > century/unit {
		return 0, fmt.Errorf("%q is not a length of time; write it like 90s, 15m, 6h or 30d", s)
	}
	return d * unit, nil
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		var names []string
		for _, choice := range choices {
			if strings.EqualFold(string(choice), strings.TrimSpace(s)) {
				return choice, nil
			}
			names = append(names, string(choice))
		}
		return "", fmt.Errorf("unknown value %q; %s", s, suggest(s, names))
	}
}
