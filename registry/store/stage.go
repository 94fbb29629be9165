package store

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"path"
	"sync"
)

// stager writes a file where no client can get it, and has place move it once it is durable.
type stager func(ctx context.Context, write func(io.Writer) error, place func(staged string) error) error

func (f *files) stage(ctx context.Context, write func(io.Writer) error, place func(staged string) error) error {
	staged := path.Join(tempPath, rand.Text())
	cleaning := context.WithoutCancel(ctx)
	w, err := f.driver.Writer(ctx, staged, false)
	if err != nil {
		return f.translate(err)
	}
	err = inLargeWrites(w, write)
	if err == nil {
		err = w.Commit(ctx)
	}
	if err == nil {
		err = w.Close()
	} else {
		_ = w.Cancel(cleaning)
	}
	if err == nil {
		err = place(staged)
	}
	if err != nil {
		_ = f.remove(cleaning, staged) // the next Open clears what this misses
	}
	return f.translate(err)
}

// writeBuffers join what arrives in small pieces, since a file system takes large writes for less.
var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

func inLargeWrites(w io.Writer, write func(io.Writer) error) error {
	buffered := writeBuffers.Get().(*bufio.Writer)
	defer writeBuffers.Put(buffered)
	buffered.Reset(w)
	defer buffered.Reset(nil)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
