package config

import (
	"errors"

	"go.yaml.in/yaml/v4"
)

// values decodes one item of a chart's values: a file's name, or the values themselves.
func (l *loader) values(documents *[][]byte) decoder {
	fromFile := l.content(func(path string, text []byte) error {
		*documents = append(*documents, text)
		return checkValues(path, text)
	})
	return func(v value) error {
		if v.node.Kind != yaml.MappingNode {
			return fromFile(v)
		}
		if err := v.node.Decode(new(map[string]any)); err != nil {
			return v.badMapping(err)
		}
		// Re-encoding the nodes keeps each value's spelling, which Helm reads by YAML 1.1's rules.
		document, err := yaml.Marshal(withoutAliases(v.node))
		*documents = append(*documents, document)
		return err
	}
}

func (v value) badMapping(err error) error {
	if mistake, ok := errors.AsType[*yaml.LoadError](err); ok {
		return v.errorf("line %d: %s; correct the mapping", mistake.Mark.Line, mistake.Message)
	}
	return v.errorf("%v; correct the mapping", err)
}

// ReadValues reads a Helm values file as [ReadText] does. A mistake in it is an [*Error].
func ReadValues(path string) ([]byte, error) {
	text, err := newLoader().read(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return text, checkValues(path, text)
}

func checkValues(path string, text []byte) error {
	root, err := parseDocument(path, text)
	if err == nil && !root.null() && root.node.Kind != yaml.MappingNode {
		return root.errorf(`values are "key: value" lines; check that this is the right file`)
	}
	return err
}

// withoutAliases copies node with each alias replaced by what it stands for, since its
// anchor may lie elsewhere in the file. Decode has refused cycles and runaway aliases.
func withoutAliases(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return withoutAliases(node.Alias)
	}
	plain := yaml.Node{Kind: node.Kind, Style: node.Style &^ yaml.FlowStyle, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		plain.Content = append(plain.Content, withoutAliases(child))
	}
	return &plain
}
