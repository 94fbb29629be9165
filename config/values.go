package config

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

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
			return l.valuesFile(v, fromFile)
		}
		if err := v.node.Decode(new(map[string]any)); err != nil {
			return v.badMapping(err)
		}
		if err := v.checkNotInstall(); err != nil {
			return err
		}
		// Re-encoding the nodes keeps each value's spelling, which Helm reads by YAML 1.1's rules.
		document, err := yaml.Marshal(withoutAliases(v.node))
		*documents = append(*documents, document)
		return err
	}
}

// valuesFile reads the file that v names. Other tools take the values themselves as a string,
// so the name of a file that cannot be read is not repeated if it looks like them.
func (l *loader) valuesFile(v value, fromFile decoder) error {
	before := len(l.files)
	err := fromFile(v)
	if err != nil && strings.ContainsAny(v.node.Value, ":={") && !slices.ContainsFunc(l.files[before:], exists) {
		return v.errorf("no file has this name; write values as a mapping, like {key: value}, and not as a string")
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// repeatedKey matches the one complaint of the decoder that has no value in it, if the key is a plain word.
var repeatedKey = regexp.MustCompile(`^mapping key "[a-zA-Z]+" already defined at line \d+$`)

// badMapping repeats no value, since it may be a password.
func (v value) badMapping(err error) error {
	const causes = `a key comes twice or is no plain text, a value does not fit its "!!" tag, or an alias cannot be merged or expanded`
	const remedy = "correct the mapping, and put a value that has signs such as { ! & in single quotes"
	mistake, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return v.errorf("%s; %s", causes, remedy)
	case repeatedKey.MatchString(mistake.Message):
		return v.errorf("line %d: %s; correct the mapping", mistake.Mark.Line, mistake.Message)
	}
	return v.errorf("line %d: %s; %s", max(mistake.Mark.Line, v.node.Line), causes, remedy)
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
	documents, err := ParseDocuments(path, text)
	for _, document := range documents {
		if err := (value{node: document, file: path}).checkNotInstall(); err != nil {
			return err
		}
	}
	root, err := onlyDocument(path, documents, err)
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
