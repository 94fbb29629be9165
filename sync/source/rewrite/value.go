package rewrite

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/sync/source/internal/helmfile"
)

// value is a node of a text. Its methods take the zero value for one that is absent.
type value struct {
	in   *text
	node *yaml.Node
}

func (v value) exists() bool { return v.node != nil && yamledit.Follow(v.node).Tag != "!!null" }

func (v value) is(kind yaml.Kind) bool { return v.exists() && yamledit.Follow(v.node).Kind == kind }

// String returns a scalar's text, and "" for anything else.
func (v value) String() string {
	if !v.is(yaml.ScalarNode) {
		return ""
	}
	return yamledit.Follow(v.node).Value
}

// isOn reports whether a switch is on, or is left to a template.
func (v value) isOn() bool {
	return !slices.Contains([]string{"", "false", "no", "off"}, strings.ToLower(v.String()))
}

func (v value) pairs() []yamledit.Pair {
	if !v.is(yaml.MappingNode) {
		return nil
	}
	return yamledit.Pairs(v.node)
}

// each returns all the values of a key, which the branches of a template may repeat.
func (v value) each(key string) (values []value) {
	for _, pair := range v.pairs() {
		if pair.Key == key {
			values = append(values, value{v.in, pair.Value})
		}
	}
	return values
}

// get follows keys down through mappings.
func (v value) get(keys ...string) value {
	for _, key := range keys {
		values := v.each(key)
		if len(values) == 0 {
			return value{}
		}
		v = values[len(values)-1]
	}
	return v
}

func (v value) items() (items []value) {
	if v.is(yaml.SequenceNode) {
		for _, node := range yamledit.Follow(v.node).Content {
			items = append(items, value{v.in, node})
		}
	}
	return items
}

// under returns a mapping that is in no text, and has v as the value of its one key.
func (v value) under(key string) value {
	return value{v.in, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, v.node}}}
}

// embedded returns the documents in a scalar. If it is no YAML, its tool will say so.
func (v value) embedded() []value {
	if !v.is(yaml.ScalarNode) || v.in.depth() == maxDepth {
		return nil
	}
	inner, ok := v.in.inner[v.node]
	if !ok {
		inner, _ = parseText(v.in.file, []byte(v.String()), []yamledit.Mask{yamledit.Unmasked, helmfile.Blank})
	}
	if inner == nil {
		return nil
	}
	inner.holder = v
	v.in.inner[v.node] = inner
	return inner.documents()
}

func (v value) position() config.Position {
	holder := v.in.holder
	if holder.in == nil {
		return config.Position{File: v.in.file.name, Line: v.node.Line}
	}
	at := holder.position()
	if holder.node.Style&yaml.LiteralStyle != 0 {
		at.Line += v.node.Line
	}
	return at
}
