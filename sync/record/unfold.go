package record

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// unfolded parses a recording once each list that is to grow has a line for each item.
// Only such a list is laid out anew, unless the whole file is in braces or indented.
func unfolded(text []byte, more Lists) (*document, error) {
	d, err := parse(text)
	if err != nil || more.Len() == 0 {
		return d, err
	}
	if d.root.Style&yaml.FlowStyle != 0 || d.root.Column > 1 {
		d, err = d.unfoldRoot()
	}
	for _, key := range keys {
		if err == nil && len(*more.at(key)) > 0 {
			d, err = d.unfoldList(key)
		}
	}
	return d, err
}

func (d *document) unfoldRoot() (*document, error) {
	d.root.Style = 0
	if len(d.root.Content) == 0 {
		*d.root = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	text, err := encode(&d.whole)
	if err != nil {
		return nil, err
	}
	return parse([]byte(text))
}

func (d *document) unfoldList(key string) (*document, error) {
	i := d.keyIndex(key)
	if i < 0 {
		return d, nil
	}
	name := d.root.Content[i]
	list := d.root.Content[i+1]
	if list.Tag == "!!null" && list.Value == "" || list.Kind == yaml.SequenceNode && list.Style&yaml.FlowStyle == 0 {
		return d, nil
	}
	text, err := encode(asBlock(*name, *list))
	if err != nil {
		return nil, err
	}
	end := d.endOf(i)
	for end > name.Line && isBlankOrComment(d.lines[end-1]) {
		end--
	}
	d.lines = slices.Replace(d.lines, name.Line-1, end, strings.TrimSuffix(text, "\n"))
	return parse(d.text())
}

// asBlock returns a mapping of one list, less the comments above and below it, whose lines stay.
func asBlock(name, list yaml.Node) *yaml.Node {
	name.HeadComment = ""
	name.FootComment = ""
	list.FootComment = ""
	block := &list
	switch isList := list.Kind == yaml.SequenceNode; {
	case list.Tag == "!!null", isList && len(list.Content) == 0:
		block = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", LineComment: list.LineComment}
	case isList:
		list.Style = 0
		name.LineComment = cmp.Or(name.LineComment, list.LineComment)
		list.LineComment = ""
	default: // one value stands for a list of one
		block = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&list}}
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&name, block}}
}

func encode(node *yaml.Node) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(node)
	return text.String(), err
}

func isBlankOrComment(line string) bool {
	text := strings.TrimSpace(line)
	return text == "" || text[0] == '#'
}
