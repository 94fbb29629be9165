package repoindex

import (
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/s2"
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

// form says what the text of a piece is.
type form uint8

const (
	jsonEntry  form = iota // {"version": …}
	yamlItem               // - version: …
	unreadable             // the reason why the entry is skipped
)

var errOversized = fmt.Errorf("it is larger than the limit of %d MiB", maxPiece>>20)

// piece is a part of the index that can be decoded by itself.
type piece struct {
	form form
	line int // where it starts, for YAML
	text span
}

func newIndex() *Index { return &Index{charts: map[string]*listing{}} }

// listing returns the listing for a name. A repeated name adds to the first.
func (x *Index) listing(name string) *listing {
	if x.charts[name] == nil {
		x.charts[name] = &listing{}
		x.parts++
	}
	return x.charts[name]
}

func (x *Index) store(form form, text []byte) piece {
	if len(text) > maxPiece {
		return x.storeProblem(errOversized)
	}
	return piece{form: form, text: x.texts.add(text)}
}

func (x *Index) storeProblem(problem error) piece {
	return piece{form: unreadable, text: x.texts.add(fmt.Append(nil, problem))}
}

// storeNode keeps an entry as JSON, so that its tree can be let go.
func (x *Index) storeNode(node *yaml.Node, aliased bool) piece {
	limit := max(0, min(maxPiece, maxSize-x.expanded))
	size := expansion(node, aliased, limit)
	x.expanded += size
	if size > limit {
		return x.storeProblem(errAliases)
	}
	entry, err := decodeYAML(node)
	if err != nil {
		return x.storeProblem(err)
	}
	text, err := json.Marshal(entry)
	if err != nil {
		return x.storeProblem(err)
	}
	return x.store(jsonEntry, text)
}

func (x *Index) add(l *listing, pieces ...piece) {
	l.pieces = append(l.pieces, pieces...)
	x.parts += len(pieces)
}

func (x *Index) checkParts() error {
	if x.parts > maxParts {
		return fmt.Errorf("the index has more than %d entries, the limit; ask its owner to prune it", maxParts)
	}
	return nil
}

// archive holds texts in compressed blocks. One version's entry is much like the
// next, so an index shrinks several times over.
type archive struct {
	blocks [][]byte
	tail   []byte // the block being filled
}

// span is where a text lies in an archive.
type span struct{ block, start, end int32 }

func (a *archive) add(text []byte) span {
	at := span{int32(len(a.blocks)), int32(len(a.tail)), int32(len(a.tail) + len(text))}
	a.tail = append(a.tail, text...)
	if len(a.tail) >= blockSize {
		// Encode's result has room for the worst case, which the copy gives back.
		a.blocks = append(a.blocks, append([]byte(nil), s2.Encode(nil, a.tail)...))
		a.tail = a.tail[:0]
	}
	return at
}

// archiveReader keeps the last block unpacked, since pieces are mostly read in order.
type archiveReader struct {
	archive  *archive
	block    int32
	unpacked []byte
}

func (a *archive) reader() *archiveReader { return &archiveReader{archive: a} }

// read returns bytes that are valid until the next call.
func (r *archiveReader) read(at span) ([]byte, error) {
	if int(at.block) == len(r.archive.blocks) {
		return r.archive.tail[at.start:at.end], nil
	}
	if r.unpacked == nil || r.block != at.block {
		unpacked, err := s2.Decode(r.unpacked, r.archive.blocks[at.block])
		if err != nil {
			return nil, err
		}
		r.block = at.block
		r.unpacked = unpacked
	}
	return r.unpacked[at.start:at.end], nil
}
