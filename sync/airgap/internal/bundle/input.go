package bundle

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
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

// byteCounter counts the bytes that are read, and stops the reading once its context has ended.
type byteCounter struct {
	ctx         context.Context
	progress    func(done, total int64)
	done, total int64
}

type countingReader struct {
	io.Reader
	*byteCounter
}

func (g countingReader) Read(p []byte) (int, error) {
	if err := context.Cause(g.ctx); err != nil {
		return 0, err
	}
	n, err := g.Reader.Read(p)
	g.done += int64(n)
	if g.progress != nil {
		g.progress(g.done, g.total)
	}
	return n, err
}

func openInput(ctx context.Context, name string, progress func(done, total int64)) (*input, error) {
	in := &input{}
	g := &byteCounter{ctx: ctx, progress: progress}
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
	in.notePositions(name)
	return in, err
}

func (in *input) openFile(name string, g *byteCounter) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	in.closers = append(in.closers, file.Close)
	if isChunk(file, g.total) {
		return in.openChunks(name, g)
	}
	in.parts, err = openParts(file, g.total)
	if err != nil {
		return err
	}
	if in.parts != nil {
		in.closers = append(in.closers, in.parts.close)
		g.total = in.parts.size()
		return in.openStream(countingReader{in.parts, g})
	}
	if compressionOfFile(file) == uncompressed {
		if err := checkHeaders(io.NewSectionReader(file, 0, g.total)); err != nil {
			return err
		}
	}
	return in.openStream(countingReader{file, g})
}

func (in *input) openStream(raw io.Reader) error {
	stream, err := decompressed(raw)
	if err == nil {
		in.next = newTarEntries(stream).next
		in.closers = append(in.closers, stream.Close)
	}
	return err
}
