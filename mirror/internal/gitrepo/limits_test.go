package gitrepo

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func packOf(count uint32, objects ...[]byte) *io.SectionReader {
	content := slices.Concat(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), count), slices.Concat(objects...))
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

func objectHeader(kind plumbing.ObjectType, size uint64) []byte {
	return binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&0xf)}, size>>4)
}

// deltaOf is a few bytes that say that they make an object of size bytes.
func deltaOf(size uint64) []byte {
	delta := binary.AppendUvarint([]byte{1}, size)
	out := bytes.NewBuffer(append(objectHeader(plumbing.REFDeltaObject, uint64(len(delta))), plumbing.ZeroHash[:]...))
	w := zlib.NewWriter(out)
	_, _ = w.Write(delta) // to memory
	w.Close()
	return out.Bytes()
}

func TestAPackIsRefusedByWhatItDeclares(t *testing.T) {
	for _, c := range []struct {
		pack *io.SectionReader
		want error
	}{
		{packOf(maxObjects + 1), errTooManyObjects},
		{packOf(1, objectHeader(plumbing.BlobObject, maxObject+1)), errObjectTooLarge},
		{packOf(1, deltaOf(1<<63)), errObjectTooLarge},
		{packOf(11, bytes.Repeat(deltaOf(maxObject), 11)), errUnpackedTooMuch},
	} {
		if _, err := indexPack(t.Context(), c.pack); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}
