package audit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// Folder holds a log's files. Its errors have the kinds of the store's.
type Folder interface {
	Read(ctx context.Context, name string) ([]byte, error)
	// Write replaces a file durably, and whole or not at all.
	Write(ctx context.Context, name string, content []byte) error
	Remove(ctx context.Context, name string) error
	List(ctx context.Context) ([]string, error)
}

// Resolver returns what a line's name leads to in the store now, or "" for nothing.
type Resolver func(context.Context, Line) (digest.Digest, error)

// settleTime is how long a line may stay pending in the file, for want of a next one.
const settleTime = time.Minute

// Log is the audit log of one store. It is safe for concurrent use.
//
// A line is written as pending, and the next write of the head says how its change ended. That
// write comes before the name changes again, so after a kill the store itself has the answer.
type Log struct {
	folder  Folder
	resolve Resolver
	maxSize atomic.Int64

	turn    chan struct{} // is held while the files are written
	head    *head         // nil until it is read
	reserve reserve

	mu      sync.Mutex
	next    *batch
	pending []*entry // what the stored head may have as such
	timer   *time.Timer
	closed  bool
}

// batch is the lines that one write makes durable.
type batch struct {
	entries []*entry
	// settles means that a change with no line of its own waits for it.
	settles bool
	written chan struct{}
	err     error
}

// New returns the log in folder, and reads nothing yet.
func New(folder Folder, resolve Resolver) *Log {
	return &Log{folder: folder, resolve: resolve, turn: make(chan struct{}, 1), reserve: reserve{folder: folder}, next: newBatch()}
}

func newBatch() *batch { return &batch{written: make(chan struct{})} }

// SetMaxSize bounds the log's files from the next write on. Zero means the default.
func (l *Log) SetMaxSize(bytes int64) { l.maxSize.Store(bytes) }

// Start is for the store's one writer. It begins a log where there is none, and settles what a
// kill has left pending. If that fails the store can still be read, and the first change tries again.
func (l *Log) Start(ctx context.Context) { _ = l.write(ctx, func(*batch) {}) }

// LateError is that of a change which may still happen after it has failed. Its line stays, as unconfirmed.
type LateError struct{ Err error }

func (e LateError) Error() string { return e.Err.Error() }
func (e LateError) Unwrap() error { return e.Err }

// Record makes line durable and then calls change, or refuses. The caller keeps all else from
// changing that name meanwhile.
func (l *Log) Record(ctx context.Context, line Line, change func() error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	e := &entry{Line: line.cleaned()}
	if err := l.write(ctx, func(b *batch) { b.entries = append(b.entries, e) }); err != nil {
		return err
	}
	defer e.state.CompareAndSwap(underWay, inDoubt) // a write that fails may have landed
	err := change()
	if err == nil {
		e.state.Store(happened)
	} else if _, late := errors.AsType[LateError](err); late {
		e.state.Store(mayLand)
	}
	return err
}

// SettlePending comes before a manifest is added or removed with no line of its own. Else a pending
// line of that digest could be judged by this change.
func (l *Log) SettlePending(ctx context.Context, repo string, d digest.Digest) error {
	if !l.hasPending(func(e *entry) bool { return e.Repo == repo && e.Tag == "" && (e.New == d || e.Old == d) }) {
		return nil
	}
	return l.write(ctx, func(b *batch) { b.settles = true })
}

// hasPending reports whether the stored head may have a pending line that matters.
func (l *Log) hasPending(matters func(*entry) bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.closed && slices.ContainsFunc(l.pending, matters)
}

// settleAll may fail, since a reader and the next start ask the store about what stays pending.
func (l *Log) settleAll() {
	if l.hasPending(func(*entry) bool { return true }) {
		_ = l.write(context.Background(), func(*batch) {})
	}
}

// Close settles what is pending, and writes nothing afterwards unasked.
func (l *Log) Close() {
	l.settleAll()
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
}

// write returns once a write that began after its call has ended. All who wait share that one, and join adds to it.
func (l *Log) write(ctx context.Context, join func(*batch)) error {
	l.mu.Lock()
	b := l.next
	join(b)
	l.mu.Unlock()
	select {
	case <-b.written:
	case l.turn <- struct{}{}:
		l.writeBatch(context.WithoutCancel(ctx), b)
		<-l.turn
	}
	return b.err
}

func (l *Log) writeBatch(ctx context.Context, b *batch) {
	l.mu.Lock()
	taken := l.next != b
	if !taken {
		l.next = newBatch()
	}
	idle := l.closed && len(b.entries) == 0
	l.mu.Unlock()
	if taken {
		return
	}
	defer close(b.written)
	if idle {
		return
	}
	if err := l.save(ctx, b); err != nil {
		b.err = problem.New("", "the audit log cannot be written, so the change is refused: %w", err)
	}
	if l.head == nil {
		return
	}
	pending := l.head.pending()
	if b.err != nil { // the write may have landed
		pending = append(pending, b.entries...)
	}
	l.notePending(pending)
}

func (l *Log) notePending(pending []*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = pending
	if l.timer != nil {
		l.timer.Stop()
	}
	if len(pending) > 0 && !l.closed {
		l.timer = time.AfterFunc(settleTime, l.settleAll)
	}
}
