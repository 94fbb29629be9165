package repoindex

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"
)

// outline is the YAML that is parsed whole: a small index, or a large one less its entries.
type outline struct {
	index  *Index
	text   []byte
	lifted map[string]*listing // by the word that stands for their items in text
}

// readWhole takes any layout, but no syntax error.
func readWhole(r io.Reader) (*Index, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	whole := outline{index: newIndex(), text: text}
	return whole.read()
}

func (o *outline) read() (*Index, error) {
	root, err := parseYAML(bytes.NewReader(o.text), 1)
	if errors.Is(err, io.EOF) {
		return nil, errEmpty
	}
	if err != nil {
		return nil, fmt.Errorf("the file is not a chart repository's index, since %w; %s", err, checkURL)
	}
	o.index.parts = 0 // lifted items count again for each chart that lists them
	var keys rootKeys
	err = eachPair(root, func(key string, charts *yaml.Node) error {
		if !keys.see(key) {
			return nil
		}
		return eachPair(charts, o.addChart)
	})
	if err != nil {
		return nil, err
	}
	if err := keys.check(); err != nil {
		return nil, err
	}
	return o.index, nil
}

func (o *outline) addChart(name string, value *yaml.Node) error {
	x := o.index
	l := x.listing(name)
	list := follow(value)
	if list.Kind != yaml.SequenceNode && !isEmpty(list) {
		x.add(l, x.storeProblem(errNoList))
		return nil
	}
	for _, item := range list.Content {
		if lifted := o.lifted[item.Value]; lifted != nil {
			x.add(l, lifted.pieces...)
		} else {
			x.add(l, x.storeNode(item, list != value))
		}
		if err := x.checkParts(); err != nil {
			return err
		}
	}
	return nil
}

// eachPair visits a mapping in order, repeated keys included. It takes null and []
// for an empty one.
func eachPair(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	node = follow(node)
	if node.Kind != yaml.MappingNode && !isEmpty(node) {
		return errNoIndex
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if err := visit(follow(pair[0]).Value, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func isEmpty(node *yaml.Node) bool {
	return len(node.Content) == 0 && (node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null")
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
