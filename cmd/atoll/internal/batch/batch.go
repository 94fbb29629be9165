// Package batch joins small writes. A sync tells of thousands of items a second, and a write
// for each, which wakes its reader, would cost a good part of the sync.
package batch

import (
	"io"
	"sync"
	"time"
)

const (
	// delay is the longest that bytes are held back.
	delay = 20 * time.Millisecond
	// size is what makes a write go out at once, so that a slow reader holds up the writer.
	size = 32 << 10
)

// Writer passes on what it is given, a moment later. It is safe for concurrent use.
type Writer struct {
	to io.Writer

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer // nil unless it is running
	err     error
}

// NewWriter returns one that the caller must flush when it is done.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

// Write returns the first error that a write has met so far.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, p...)
	if len(w.pending) >= size {
		w.flush()
	} else if w.timer == nil {
		w.timer = time.AfterFunc(delay, w.Flush)
	}
	return len(p), w.err
}

// Flush passes on all that is held back. Nothing more is written until the next Write.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *Writer) flush() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if len(w.pending) > 0 && w.err == nil {
		_, w.err = w.to.Write(w.pending)
	}
	w.pending = w.pending[:0]
}
