package bundle

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	readAhead = 1 << 20
	magicSize = 4

	// maxZstdWindow is the most that zstd itself unpacks unless it is given --long.
	maxZstdWindow = 128 << 20
)

// input is an open file, folder or set of parts.
type input struct {
	next    nextEntry
	parts   *joinedParts // nil unless it is split
	closers []func() error
}

func (in *input) close() {
	for _, closer := range in.closers {
		_ = closer() // nothing was written
	}
}

// gauge counts the bytes that are read, and stops the reading once its context has ended.
type gauge struct {
	ctx         context.Context
	progress    func(done, total int64)
	done, total int64
}

type gauged struct {
	io.Reader
	*gauge
}

func (g gauged) Read(p []byte) (int, error) {
	if err := context.Cause(g.ctx); err != nil {
		return 0, err
	}
	n, err := g.Reader.Read(p)
	if g.done += int64(n); g.progress != nil {
		g.progress(g.done, g.total)
	}
	return n, err
}

func openInput(ctx context.Context, name string, progress func(done, total int64)) (*input, error) {
	in, g := &input{}, &gauge{ctx: ctx, progress: progress}
	name = firstPart(name)
	info, err := os.Stat(name)
	switch _, split := WholeName(name); {
	case split && errors.Is(err, fs.ErrNotExist):
		err = partsError{missing: []string{name}}
	case err != nil:
	case info.IsDir():
		err = in.openFolder(name, g)
	case info.Mode().IsRegular():
		g.total = info.Size()
		err = in.openFile(name, g)
	default:
		err = errors.New("it is neither a file nor a folder; save it to a file first")
	}
	if err != nil {
		in.close()
	}
	return in, err
}

func (in *input) openFile(name string, g *gauge) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	in.closers = append(in.closers, file.Close)
	if in.parts, err = openParts(file, g.total); err != nil {
		return err
	} else if in.parts != nil {
		in.closers, g.total = append(in.closers, in.parts.close), in.parts.size()
		return in.openStream(gauged{in.parts, g})
	}
	magic := make([]byte, magicSize)
	if n, _ := file.ReadAt(magic, 0); layerType(magic[:n]) == ocispec.MediaTypeImageLayer {
		if err := skim(io.NewSectionReader(file, 0, g.total)); err != nil {
			return err
		}
	}
	return in.openStream(gauged{file, g})
}

func (in *input) openStream(raw io.Reader) error {
	stream, err := unpacked(raw)
	if err == nil {
		in.next, in.closers = newTarEntries(stream).next, append(in.closers, stream.Close)
	}
	return err
}

// layerType returns the media type of a tar that begins with magic.
func layerType(magic []byte) string {
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return ocispec.MediaTypeImageLayerGzip
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(magic, []byte("\x50\x2a\x4d\x18")): // pzstd begins with a skippable frame
		return ocispec.MediaTypeImageLayerZstd
	default:
		return ocispec.MediaTypeImageLayer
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
		case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
			return fmt.Errorf("its zstd window is past the limit of %d MiB; unpack it with zstd -d --long=31, and import the tar", maxZstdWindow>>20)
		default:
			return damagedf("it cannot be unpacked (%v)", err)
		}
	}
	var stream io.ReadCloser
	magic, err := buffered.Peek(magicSize)
	if err != nil {
		return nil, cutShort(needTrailer(err))
	}
	switch layerType(magic) {
	case ocispec.MediaTypeImageLayerGzip:
		stream, err = gzip.NewReader(buffered)
	case ocispec.MediaTypeImageLayerZstd:
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
		stream = decoder.IOReadCloser()
	default:
		return io.NopCloser(mapErrors{buffered, needTrailer}), nil
	}
	if err != nil {
		return nil, cutShort(needTrailer(explain(err)))
	}
	return struct {
		io.Reader
		io.Closer
	}{mapErrors{stream, explain}, stream}, nil
}
