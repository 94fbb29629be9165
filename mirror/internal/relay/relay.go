// Package relay lets any number of clients read a blob while it is being downloaded.
//
// They read the file that the download writes, so each reads at its own pace and memory stays
// flat. The last byte is held back until the blob is verified and stored: no client can
// end up with a whole wrong blob.
package relay

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"sync"
)

// Blob is one download. Its writer calls Begin, Advance and Finish, one at a time.
type Blob struct {
	mu       sync.Mutex
	file     *os.File
	earlier  []*os.File // of attempts that were given up
	size     int64      // -1 while unknown
	written  int64
	heldBack int64 // if the size is unknown, how much must arrive before any is read; 0 for all
	finished bool
	err      error
	users    int           // the writer and the readers
	changed  chan struct{} // closed, and replaced, at each change
}

// New returns a download that has not begun.
func New() *Blob { return &Blob{size: -1, users: 1, changed: make(chan struct{})} }

// Begin opens the file that gets size bytes, or an unknown number if size is negative. The file
// may then be moved or removed. A second call breaks off those who have read from the first.
func (b *Blob) Begin(name string, size int64) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	b.update(func() {
		if b.file != nil {
			b.earlier = append(b.earlier, b.file)
		}
		b.file = file
		b.size = size
		b.written = 0
	})
	return nil
}

// BeginUnsized is Begin for an unknown size. [Blob.Follow] reads it once more than wait bytes have arrived.
func (b *Blob) BeginUnsized(name string, wait int64) error {
	b.update(func() { b.heldBack = wait })
	return b.Begin(name, -1)
}

// Advance says how many of the file's first bytes are there.
func (b *Blob) Advance(written int64) {
	if written != b.written { // only the writer changes that
		b.update(func() { b.written = written })
	}
}

// Finish ends the download, with nil only if the blob is verified and stored.
func (b *Blob) Finish(err error) {
	b.update(func() {
		b.finished = true
		b.err = err
		if err == nil {
			b.size = b.written
		}
	})
	b.release()
}

func (b *Blob) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *Blob) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users--
	if b.users == 0 && b.file != nil {
		for _, file := range append(b.earlier, b.file) {
			file.Close()
		}
	}
}

var errBegunAgain = errors.New("the download has begun again, since its bytes did not match the digest")

// await returns how many bytes may be read, once that is more than offset or all there are.
// It fails if from is set, and is no longer the download's file.
func (b *Blob) await(ctx context.Context, from *os.File, offset int64) (readable int64, err error) {
	for {
		b.mu.Lock()
		finished := b.finished
		err := b.err
		changed := b.changed
		readable = b.readable()
		begunAgain := from != nil && from != b.file
		b.mu.Unlock()
		if begunAgain {
			return 0, errBegunAgain
		}
		if finished || readable > offset {
			return readable, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// readable needs mu.
func (b *Blob) readable() int64 {
	switch {
	case b.finished:
		return b.written
	case b.heldBack > 0 && b.written > b.heldBack:
		return b.written - 1
	default:
		return min(b.written, b.size-1)
	}
}

// Wait returns the outcome of the download.
func (b *Blob) Wait(ctx context.Context) error {
	_, err := b.await(ctx, nil, math.MaxInt64)
	return err
}

// ErrNothingRelayed means that the blob was stored without passing through here.
var ErrNothingRelayed = errors.New("the blob is in the store")

// Open returns a reader once the first byte is there, so that an early failure can still
// be told to the client in words.
func (b *Blob) Open(ctx context.Context) (io.ReadSeekCloser, error) {
	r, size, err := b.open(ctx)
	if err != nil {
		return nil, err
	}
	return r.sized(size), nil
}

// Follow is Open for a download that the store serves better once it has ended. While the size
// is unknown, its reader cannot seek.
func (b *Blob) Follow(ctx context.Context) (io.ReadCloser, error) {
	r, size, err := b.open(ctx)
	switch {
	case err != nil:
		return nil, err
	case b.ended():
		r.Close()
		return nil, outcome(b.Wait(ctx))
	case size >= 0:
		return r.sized(size), nil
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(r, 0, math.MaxInt64), r}, nil
}

func (b *Blob) ended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.finished
}

func (b *Blob) open(ctx context.Context) (r *reader, size int64, err error) {
	b.mu.Lock()
	if b.finished {
		defer b.mu.Unlock()
		return nil, 0, outcome(b.err)
	}
	b.users++
	b.mu.Unlock()

	_, err = b.await(ctx, nil, 0)
	b.mu.Lock()
	file := b.file
	size = b.size
	b.mu.Unlock()
	if err != nil || file == nil {
		b.release()
		return nil, 0, outcome(err)
	}
	return &reader{blob: b, file: file, ctx: ctx, unsized: size < 0}, size, nil
}

func outcome(err error) error {
	if err == nil {
		return ErrNothingRelayed
	}
	return err
}
