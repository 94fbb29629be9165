package repoindex

import "github.com/klauspost/compress/s2"

// textStore holds texts in compressed blocks. One version's entry is much like the
// next, so an index shrinks several times over.
type textStore struct {
	blocks [][]byte
	tail   []byte // the block being filled
}

// textLocation is where a text lies in a textStore.
type textLocation struct{ block, start, end int32 }

func (a *textStore) add(text []byte) textLocation {
	at := textLocation{int32(len(a.blocks)), int32(len(a.tail)), int32(len(a.tail) + len(text))}
	a.tail = append(a.tail, text...)
	if len(a.tail) >= blockSize {
		// Encode's result has room for the worst case, which the copy gives back.
		a.blocks = append(a.blocks, append([]byte(nil), s2.Encode(nil, a.tail)...))
		a.tail = a.tail[:0]
	}
	return at
}

// textReader keeps the last block unpacked, since pieces are mostly read in order.
type textReader struct {
	store    *textStore
	block    int32
	unpacked []byte
}

func (a *textStore) reader() *textReader { return &textReader{store: a} }

// read returns bytes that are valid until the next call.
func (r *textReader) read(at textLocation) ([]byte, error) {
	if int(at.block) == len(r.store.blocks) {
		return r.store.tail[at.start:at.end], nil
	}
	if r.unpacked == nil || r.block != at.block {
		unpacked, err := s2.Decode(r.unpacked, r.store.blocks[at.block])
		if err != nil {
			return nil, err
		}
		r.block = at.block
		r.unpacked = unpacked
	}
	return r.unpacked[at.start:at.end], nil
}
