package site

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config"
)

// encryptedPrefix begins each value that SOPS has encrypted.
const encryptedPrefix = "ENC[AES256_GCM,"

// IsEncrypted reports whether text has a value in it that SOPS has encrypted.
func IsEncrypted(text []byte) bool { return bytes.Contains(text, []byte(encryptedPrefix)) }

// Field returns the value of a key in a mapping as [Value] would find it, or nil. node may be nil.
func Field(node *yaml.Node, key string) *yaml.Node {
	return field(node, key, map[*yaml.Node]bool{})
}

// field looks into each mapping once, since one may merge itself.
func field(node *yaml.Node, key string, seen map[*yaml.Node]bool) (value *yaml.Node) {
	node = Unalias(node)
	if node == nil || node.Kind != yaml.MappingNode || seen[node] {
		return nil
	}
	seen[node] = true
	for pair := range slices.Chunk(node.Content, 2) {
		if Unalias(pair[0]).Value == key {
			value = Unalias(pair[1])
		}
	}
	if value != nil {
		return value
	}
	for _, merged := range mergedInto(node) {
		if value := field(merged, key, seen); value != nil {
			return value
		}
	}
	return nil
}

// Value returns a node of a file as encoding/json would decode it. What SOPS has encrypted is [Unknown].
func Value(node *yaml.Node, file string) (any, error) {
	if err := checkAliases(node, file); err != nil {
		return nil, err
	}
	prepare(node, "")
	var value any
	// The keys are unique now, and the library would compare each with each.
	if err := node.Load(&value, yaml.WithUniqueKeys(false)); err != nil { // its text may quote a secret
		return nil, &config.Error{
			Position: config.Position{File: file, Line: node.Line},
			Problem:  `a key in this document is no plain text, a value does not fit its "!!" tag, or an alias cannot be merged or expands too far`,
			Remedy:   "correct it, and put a value that begins with a sign such as { in quotes",
		}
	}
	return asJSON(value), nil
}

// prepare makes a node decode as it does for Kubernetes, where a date is text and the last of two equal keys counts.
func prepare(node *yaml.Node, key string) {
	node = Unalias(node)
	switch {
	case node.Kind == yaml.MappingNode:
		prepareMapping(node)
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			prepare(item, key)
		}
	case strings.HasPrefix(node.Value, encryptedPrefix):
		node.Value = Unknown(key)
	case node.ShortTag() == "!!timestamp":
		node.Tag = "!!str"
	}
}

func prepareMapping(node *yaml.Node) {
	places := map[string]int{}
	var pairs []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key := Unalias(pair[0])
		prepare(key, "")
		prepare(pair[1], key.Value)
		if place, repeated := places[key.Value]; repeated && key.Kind == yaml.ScalarNode {
			pairs[place+1] = pair[1]
			continue
		}
		places[key.Value] = len(pairs)
		pairs = append(pairs, pair...)
	}
	// Of two merge keys, both count.
	if merged := mergedInto(node); len(merged) > 1 {
		pairs[places[mergeKey]+1] = &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Content: merged}
	}
	node.Content = pairs
}

func asJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = asJSON(field)
		}
	case map[any]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[fmt.Sprint(key)] = asJSON(field)
		}
		return fields
	case []any:
		for i, item := range value {
			value[i] = asJSON(item)
		}
	case int:
		return float64(value)
	case int64:
		return float64(value)
	case uint64:
		return float64(value)
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return fmt.Sprint(value)
		}
	}
	return value
}
