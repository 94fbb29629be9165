package repoindex

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v4"
)

const (
	// maxPiece bounds the text that is decoded at once: one entry, or an outline.
	maxPiece = 2 << 20
	// maxParts bounds an index's charts and entries together.
	maxParts = 2_000_000
	// blockSize is large enough to hold the repetition between entries, and small
	// enough to unpack for each of them.
	blockSize = 32 << 10
)

var (
	errOversized = fmt.Errorf("it is larger than the limit of %d MiB", maxPiece>>20)
	errTooMany   = fmt.Errorf("the index has more than %d entries, the limit; ask its owner to prune it", maxParts)
)

// piece is an entry that can be decoded by itself.
type piece struct {
	text    textLocation
	line    int32 // where it starts, if it is an item of a YAML list; 0 for JSON
	problem error // why it is skipped, if that is known already
}

func newIndex() *Index { return &Index{charts: map[string]*listing{}} }

// add lists pieces under a name. A repeated name adds to the first.
func (x *Index) add(name string, pieces ...piece) error {
	if x.charts[name] == nil {
		x.charts[name] = &listing{}
		x.parts++
	}
	x.charts[name].pieces = append(x.charts[name].pieces, pieces...)
	x.parts += len(pieces)
	if x.parts > maxParts {
		return errTooMany
	}
	return nil
}

func (x *Index) store(text []byte, line int32) piece {
	if len(text) > maxPiece {
		return piece{problem: errOversized}
	}
	return piece{text: x.texts.add(text), line: line}
}

// storeNode keeps an entry as JSON, so that its tree can be let go.
func (x *Index) storeNode(node *yaml.Node, aliased bool) piece {
	limit := max(0, min(maxPiece, maxSize-x.expanded))
	size := expansion(node, aliased, limit)
	x.expanded += size
	if size > limit {
		return piece{problem: errAliases}
	}
	entry, err := decodeYAML(node)
	if err != nil {
		return piece{problem: err}
	}
	text, err := json.Marshal(entry)
	if err != nil {
		return piece{problem: err}
	}
	return x.store(text, 0)
}

// record decodes the entry in a piece.
func (r *textReader) record(p piece) (*record, error) {
	if p.problem != nil {
		return nil, p.problem
	}
	text, err := r.read(p.text)
	if err != nil {
		return nil, err
	}
	if p.line == 0 {
		return decodeJSON(text)
	}
	list, err := parseYAML(text, p.line)
	if err != nil {
		return nil, err
	}
	if expansion(list, false, len(text)) > len(text) {
		return nil, errAliases
	}
	return decodeYAML(list.Content[0])
}
