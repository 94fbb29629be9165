package repoindex

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"sort"

	"go.yaml.in/yaml/v3"
)

// A few lines of aliases can stand for gigabytes. What they add to one entry is
// bounded by maxPiece, and to one chart by maxSize.
const (
	maxAliasDepth = 100
	nodeCost      = 16 // counted for each node, beside its text
)

var errAliases = errors.New("its YAML aliases refer to themselves or expand past the limit")

// expandEntry returns the value of a node in p, with aliases and merge keys
// resolved. aliases counts those that were followed to reach it.
func (d *decoder) expandEntry(node *yaml.Node, p *piece, aliases int) (any, error) {
	d.entryCost = 0
	return d.expand(node, p, aliases)
}

func (d *decoder) expand(node *yaml.Node, p *piece, aliases int) (any, error) {
	if aliases > 0 {
		d.entryCost += nodeCost + len(node.Value)
		d.totalCost += nodeCost + len(node.Value)
		if aliases > maxAliasDepth || d.entryCost > maxPiece || d.totalCost > maxSize {
			return nil, errAliases
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		target, home, err := d.resolve(node, p)
		if err != nil {
			return nil, err
		}
		return d.expand(target, home, aliases+1)
	case yaml.SequenceNode, yaml.MappingNode:
		children := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if children[i], err = d.expand(child, p, aliases); err != nil {
				return nil, err
			}
		}
		if node.Kind == yaml.MappingNode {
			return mapping(children), nil
		}
		return children, nil
	default:
		return scalar(node), nil
	}
}

// mapping pairs keys with values. Of a repeated key the last wins, as in JSON.
// For "<<" see https://yaml.org/type/merge.html
func mapping(children []any) map[string]any {
	fields := make(map[string]any, len(children)/2)
	var merged []any
	for pair := range slices.Chunk(children, 2) {
		if key := asText(pair[0]); key == "<<" {
			merged = append(merged, asList(pair[1])...)
		} else {
			fields[key] = pair[1]
		}
	}
	if len(merged) == 0 {
		return fields
	}
	all := map[string]any{}
	for _, other := range slices.Backward(merged) {
		maps.Copy(all, asObject(other))
	}
	maps.Copy(all, fields)
	return all
}

// scalar returns the text as written, so that the version 1.10 is not 1.1.
func scalar(node *yaml.Node) any {
	if isNull(node) {
		return nil
	}
	if node.Tag == "!!binary" {
		var text string
		if node.Decode(&text) == nil {
			return text
		}
	}
	return node.Value
}

// resolve returns the node that an alias in p means, and the piece that holds it.
// With no readable anchor that is null, so a broken entry takes no other with it.
func (d *decoder) resolve(alias *yaml.Node, p *piece) (*yaml.Node, *piece, error) {
	if alias.Alias.Tag != elsewhere {
		return alias.Alias, p, nil
	}
	homes := d.index.anchors[alias.Value]
	before := sort.Search(len(homes), func(i int) bool { return homes[i].line >= p.line })
	for _, home := range slices.Backward(homes[:before]) {
		if d.totalCost += nodeCost; d.totalCost > maxSize {
			return nil, nil, errAliases
		}
		if node := d.anchorsIn(home)[alias.Value]; node != nil {
			return node, home, nil
		}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, p, nil
}

// anchorsIn returns the anchors that p defines, which are none if it is broken.
func (d *decoder) anchorsIn(p *piece) map[string]*yaml.Node {
	if anchors, ok := d.anchors[p]; ok {
		return anchors
	}
	size := int(p.text.end - p.text.start)
	d.totalCost += size
	if d.anchorsSize += size; d.anchorsSize > maxPiece {
		clear(d.anchors)
		d.anchorsSize = size
	}
	anchors := map[string]*yaml.Node{}
	if node, err := d.parseYAML(p); err == nil {
		collectAnchors(node, anchors)
	}
	d.anchors[p] = anchors
	return anchors
}

func collectAnchors(node *yaml.Node, anchors map[string]*yaml.Node) {
	if node.Anchor != "" {
		anchors[node.Anchor] = node
	}
	for _, child := range node.Content {
		collectAnchors(child, anchors)
	}
}

// markedNames returns the words in text that follow mark: every anchor for '&' and
// every alias for '*', along with any prose that looks like one.
func markedNames(text []byte, mark byte) []string {
	var names []string
	for at := 0; ; {
		i := bytes.IndexByte(text[at:], mark)
		if i < 0 {
			slices.Sort(names)
			return slices.Compact(names)
		}
		start := at + i + 1
		for at = start; at < len(text) && isNameByte(text[at]); {
			at++
		}
		// An "&" inside a word is most often in a URL's query.
		if at > start && (start == 1 || !isNameByte(text[start-2])) {
			names = append(names, string(text[start:at]))
		}
	}
}

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}
