package repoindex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v4"
)

const (
	// maxAnchored bounds the YAML nodes that are held for later aliases. Each takes about 200 bytes.
	maxAnchored = 500_000
	// nodeSize is counted for each node that an alias adds, beside its text.
	nodeSize = 16
)

var (
	errAliases = errors.New("its YAML aliases refer to themselves or expand past the limit")
	errAnchors = fmt.Errorf("the index has more than %d values under YAML anchors, the limit; ask its owner to write it with helm repo index", maxAnchored)
)

// anchorOrAlias also matches some prose, which only costs time.
var anchorOrAlias = regexp.MustCompile(`[\s\[{,:?][&*]\S`)

func mayLink(item []byte) bool { return bytes.ContainsAny(item, "&*") && anchorOrAlias.Match(item) }

// place is where a piece lies.
type place struct {
	list  *listing
	piece int
}

// link turns the items that may share values into JSON, which can be decoded in any order.
// It runs after the last line is read, so that an index past its size is refused quickly.
func (x *Index) link(items []place, shared *anchors) error {
	texts := x.texts.reader()
	for _, at := range items {
		p := &at.list.pieces[at.piece]
		text, err := texts.read(p.text)
		if err != nil {
			return err
		}
		list, err := parseYAML(bytes.NewReader(text), p.line, yaml.WithPlugin(shared))
		switch {
		case shared.held > maxAnchored:
			return errAnchors
		case err != nil:
			*p = x.storeProblem(err)
		default:
			*p = x.storeNode(list.Content[0], false)
		}
	}
	return nil
}

// anchors is a plugin for the YAML library that carries anchors from one piece to the next.
type anchors struct {
	earlier map[string]*yaml.Node // of the pieces that were parsed to their end
	current map[string]*yaml.Node
	held    int // counts towards maxAnchored
}

func (a *anchors) NewAliasDataContext(yaml.AliasDataServices) (yaml.AliasDataContext, error) {
	return a, nil
}

func (a *anchors) BeginDocument() error {
	a.current = map[string]*yaml.Node{}
	return nil
}

func (a *anchors) DefineAnchor(name string, node *yaml.Node) error {
	a.current[name] = node
	return nil
}

func (a *anchors) EndDocument() error {
	for name, node := range a.current {
		a.earlier[name] = node
		a.hold(node)
	}
	return nil
}

// hold counts the nodes that an anchor keeps in memory.
func (a *anchors) hold(node *yaml.Node) {
	a.held++
	for _, child := range node.Content {
		if a.current[child.Anchor] != child {
			a.hold(child)
		}
	}
}

// ResolveAlias takes an unknown anchor for null, so that a broken entry takes no other with it.
func (a *anchors) ResolveAlias(name string) (*yaml.Node, bool, error) {
	null := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	return cmp.Or(a.current[name], a.earlier[name], null), true, nil
}

// expansion returns the bytes that aliases add to node. It stops once they pass limit, since a
// few lines can stand for gigabytes, and the library's own check counts nodes and not their text.
func expansion(node *yaml.Node, aliased bool, limit int) int {
	if node.Kind == yaml.AliasNode {
		return expansion(node.Alias, true, limit)
	}
	size := 0
	if aliased {
		size = nodeSize + len(node.Value)
	}
	for _, child := range node.Content {
		if size > limit {
			break
		}
		size += expansion(child, aliased, limit-size)
	}
	return size
}
