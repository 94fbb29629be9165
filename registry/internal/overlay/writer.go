package overlay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/distribution/distribution/v3/registry/storage/driver"

	"github.com/atoll/atoll/config/problem"
)

// Source gives the bytes of a file again.
type Source func(context.Context) (io.ReadCloser, error)

// Omit has each Writer that is opened until end keep only the count of its bytes. If its file is
// ever read, they come from source.
func (d *Driver) Omit(source Source) (end func()) {
	d.setSource(source)
	return func() { d.setSource(nil) }
}

func (d *Driver) setSource(source Source) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.source = source
}

// Writer opens a new file, which appears when it is committed.
func (d *Driver) Writer(_ context.Context, name string, appending bool) (driver.FileWriter, error) {
	if appending {
		return nil, errors.ErrUnsupported
	}
	local, err := os.CreateTemp(d.dir, "")
	if err != nil {
		return nil, localFailure(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return &writer{driver: d, name: name, local: local, source: d.source}, nil
}

type writer struct {
	driver *Driver
	name   string
	local  *os.File
	size   int64

	mu     sync.Mutex
	source Source // nil once local has the bytes
}

func (w *writer) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	if w.source != nil {
		return len(p), nil
	}
	n, err := w.local.Write(p)
	return n, localFailure(err)
}

func (w *writer) Size() int64                  { return w.size }
func (w *writer) Close() error                 { return localFailure(w.local.Close()) }
func (w *writer) Cancel(context.Context) error { return w.Close() }

func (w *writer) Commit(context.Context) error {
	w.driver.put(w.name, file{size: w.size, changed: time.Now(), open: w.open})
	return nil
}

func (w *writer) open(ctx context.Context) (io.ReadSeekCloser, error) {
	if err := w.fill(ctx); err != nil {
		return nil, err
	}
	content, err := os.Open(w.local.Name())
	if err != nil {
		return nil, localFailure(err)
	}
	return content, nil
}

// fill fetches the bytes that were omitted.
func (w *writer) fill(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.source == nil {
		return nil
	}
	content, err := w.source(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	local, err := os.Create(w.local.Name())
	if err != nil {
		return localFailure(err)
	}
	again := &writer{local: local}
	_, err = io.Copy(again, io.LimitReader(content, w.size))
	if err := cmp.Or(err, again.Close()); err != nil {
		return err
	}
	w.source = nil
	return nil
}

// localFailure hides the cause from errors.Is, so that it is not taken for one of the store's own disk.
func localFailure(err error) error {
	if err == nil {
		return nil
	}
	return problem.New("", "the dry run's temporary folder: %v", err).Fix("make room there, or with no daemon set TMPDIR to another")
}
