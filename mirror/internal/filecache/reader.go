package filecache

import (
	"bufio"
	"compress/gzip"
	"os"
	"sync"
)

// buffers are used again, since they are far larger than most entries, and a sync opens one for each chart.
type buffers struct {
	compressed, plain bufio.Reader
	decompressor      gzip.Reader
}

var spareBuffers = sync.Pool{New: func() any { return &buffers{} }}

// reader is an entry being read.
type reader struct {
	file    *os.File
	buffers *buffers // nil once it is closed
}

func newReader(file *os.File) *reader {
	return &reader{file: file, buffers: spareBuffers.Get().(*buffers)}
}

// header must be called first.
func (r *reader) header() ([]byte, error) {
	b := r.buffers
	b.compressed.Reset(r.file)
	if err := b.decompressor.Reset(&b.compressed); err != nil {
		return nil, err
	}
	b.plain.Reset(&b.decompressor)
	return b.plain.ReadBytes('\n')
}

func (r *reader) Read(p []byte) (int, error) {
	if r.buffers == nil {
		return 0, os.ErrClosed
	}
	return r.buffers.plain.Read(p)
}

func (r *reader) Close() error {
	if r.buffers != nil {
		spareBuffers.Put(r.buffers)
		r.buffers = nil
	}
	return r.file.Close()
}
