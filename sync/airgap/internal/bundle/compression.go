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

// compression is how a tar is compressed. These are the ways that docker load takes.
type compression int

const (
	uncompressed compression = iota
	gzipCompressed
	zstdCompressed
	xzCompressed
	bzip2Compressed
)

// layerTypes has no entry for the compressions that no runtime would pull.
var layerTypes = map[compression]string{
	uncompressed:   ocispec.MediaTypeImageLayer,
	gzipCompressed: ocispec.MediaTypeImageLayerGzip,
	zstdCompressed: ocispec.MediaTypeImageLayerZstd,
}

func compressionOf(magic []byte) compression {
	begins := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch {
	case begins("\x1f\x8b"):
		return gzipCompressed
	case begins("\x28\xb5\x2f\xfd"), begins("\x50\x2a\x4d\x18"): // pzstd begins with a skippable frame
		return zstdCompressed
	case begins("\xfd7zX"):
		return xzCompressed
	case begins("BZh"):
		return bzip2Compressed
	default:
		return uncompressed
	}
}

func compressionOfFile(file io.ReaderAt) compression {
	magic := make([]byte, magicSize)
	n, _ := file.ReadAt(magic, 0) // the read that follows reports any error
	return compressionOf(magic[:n])
}

func (p compression) open(packed io.Reader) (io.ReadCloser, error) {
	switch p {
	case gzipCompressed:
		return gzip.NewReader(packed)
	case zstdCompressed:
		decoder, err := zstd.NewReader(packed,
			zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(maxWindow),
		)
		return decoder.IOReadCloser(), err
	case xzCompressed:
		decoder, err := xz.NewReader(packed, maxWindow)
		return io.NopCloser(decoder), err
	case bzip2Compressed:
		return io.NopCloser(bzip2.NewReader(packed)), nil
	default:
		return io.NopCloser(packed), nil
	}
}

// decompressed returns the tar in raw, which may be compressed.
func decompressed(raw io.Reader) (io.ReadCloser, error) {
	var readErr error // tells a failing disk, or an interrupt, from damage
	remember := func(err error) error {
		readErr = err
		return err
	}
	buffered := bufio.NewReaderSize(mapErrors{raw, remember}, readAhead)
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
	if compressionOf(magic) == uncompressed {
		return io.NopCloser(mapErrors{buffered, needTrailer}), nil
	}
	stream, err := compressionOf(magic).open(buffered)
	if err != nil {
		return nil, cutShort(needTrailer(explain(err)))
	}
	return struct {
		io.Reader
		io.Closer
	}{mapErrors{stream, explain}, stream}, nil
}
