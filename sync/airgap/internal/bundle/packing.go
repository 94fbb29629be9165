package bundle

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/therootcompany/xz" // unlike ulikunitz/xz, it can bound the dictionary
)

const (
	readAhead = 1 << 20
	magicSize = 4

	// maxWindow is the most that zstd itself unpacks unless it is given --long, and twice what xz -9 needs.
	maxWindow = 128 << 20
)

// packing is how a tar is compressed. These are the ways that docker load takes.
type packing int

const (
	plain packing = iota
	gzipPacked
	zstdPacked
	xzPacked
	bzip2Packed
)

// layerTypes has no entry for the packings that no runtime would pull.
var layerTypes = map[packing]string{
	plain:      ocispec.MediaTypeImageLayer,
	gzipPacked: ocispec.MediaTypeImageLayerGzip,
	zstdPacked: ocispec.MediaTypeImageLayerZstd,
}

func packingOf(magic []byte) packing {
	begins := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch {
	case begins("\x1f\x8b"):
		return gzipPacked
	case begins("\x28\xb5\x2f\xfd"), begins("\x50\x2a\x4d\x18"): // pzstd begins with a skippable frame
		return zstdPacked
	case begins("\xfd7zX"):
		return xzPacked
	case begins("BZh"):
		return bzip2Packed
	default:
		return plain
	}
}

func packingOfFile(file io.ReaderAt) packing {
	magic := make([]byte, magicSize)
	n, _ := file.ReadAt(magic, 0) // the read that follows reports any error
	return packingOf(magic[:n])
}

func (p packing) open(packed io.Reader) (io.ReadCloser, error) {
	switch p {
	case gzipPacked:
		return gzip.NewReader(packed)
	case zstdPacked:
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow))
		return decoder.IOReadCloser(), err
	case xzPacked:
		decoder, err := xz.NewReader(packed, maxWindow)
		return io.NopCloser(decoder), err
	case bzip2Packed:
		return io.NopCloser(bzip2.NewReader(packed)), nil
	default:
		return io.NopCloser(packed), nil
	}
}

// unpacked returns the tar in raw, which may be compressed.
func unpacked(raw io.Reader) (io.ReadCloser, error) {
	var readErr error // tells a failing disk, or an interrupt, from damage
	buffered := bufio.NewReaderSize(mapErrors{raw, func(err error) error { readErr = err; return err }}, readAhead)
	explain := func(err error) error {
		switch {
		case errors.Is(err, readErr), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return cutShort(err)
		case errors.Is(err, xz.ErrBuf):
			return ErrIncomplete
		case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
			return fmt.Errorf("its zstd window is past the limit of %d MiB; unpack it with zstd -d --long=31, and import the tar", maxWindow>>20)
		case errors.Is(err, xz.ErrMemlimit):
			return fmt.Errorf("its xz dictionary is past the limit of %d MiB; unpack it with xz -d, and import the tar", maxWindow>>20)
		default:
			return damagedf("it cannot be unpacked (%v)", err)
		}
	}
	magic, err := buffered.Peek(magicSize)
	if err != nil {
		return nil, cutShort(needTrailer(err))
	}
	if packingOf(magic) == plain {
		return io.NopCloser(mapErrors{buffered, needTrailer}), nil
	}
	stream, err := packingOf(magic).open(buffered)
	if err != nil {
		return nil, cutShort(needTrailer(explain(err)))
	}
	return struct {
		io.Reader
		io.Closer
	}{mapErrors{stream, explain}, stream}, nil
}
