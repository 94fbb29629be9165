package bucket

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/distribution/distribution/v3/registry/storage/driver"
)

type reader struct {
	io.ReadCloser
	ctx    context.Context
	driver *Driver
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, r.driver.explain(r.ctx, err)
}

type writer struct {
	driver.FileWriter
	ctx    context.Context
	driver *Driver
}

func (w writer) Write(p []byte) (int, error) {
	n, err := w.FileWriter.Write(p)
	return n, w.driver.explain(w.ctx, err)
}

func (w writer) Commit(ctx context.Context) error {
	return w.driver.explain(ctx, w.FileWriter.Commit(ctx))
}

func (w writer) Close() error { return w.driver.explain(w.ctx, w.FileWriter.Close()) }

// Open returns an object of a known size, as a file that can seek. It asks for the bytes at
// once, so that a failure comes before a response has begun.
func (d *Driver) Open(ctx context.Context, file string, size int64) (io.ReadSeekCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	o := &object{cancel: cancel, open: func(offset int64) (io.ReadCloser, error) { return d.Reader(ctx, file, offset) }}
	var err error
	o.body, err = o.open(0)
	if err != nil {
		cancel()
		return nil, err
	}
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(o, 0, size), o}, nil
}

// object asks for a new range when a read does not follow the last, or the connection breaks.
type object struct {
	open   func(offset int64) (io.ReadCloser, error)
	cancel context.CancelFunc

	mu       sync.Mutex    // ServeContent may still be reading several ranges when it returns
	body     io.ReadCloser // nil if there is none
	from, at int64         // where the body began, and where it stands
}

// ReadAt may read less than is asked for, which SectionReader passes on.
func (o *object) ReadAt(p []byte, offset int64) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for n == 0 && err == nil && len(p) > 0 {
		if o.body == nil || o.at != offset {
			o.drop()
			o.body, err = o.open(offset)
			if err != nil {
				return 0, err
			}
			o.from = offset
			o.at = offset
		}
		n, err = o.body.Read(p)
		o.at += int64(n)
		if errors.Is(err, ErrUnavailable) && o.at > o.from { // S3 hangs up on a slow reader
			o.drop()
			err = nil
		}
	}
	return n, err
}

func (o *object) Close() error {
	o.cancel()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.drop()
	return nil
}

func (o *object) drop() {
	if o.body != nil {
		o.body.Close()
		o.body = nil
	}
}
