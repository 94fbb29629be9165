package feed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// ErrOtherWriter means that the bucket has another writer.
var ErrOtherWriter = errors.New("another Atoll is writing to the bucket")

var errClosed = errors.New("the store is closed")

func otherWriter(b heartbeat) error {
	return fmt.Errorf("%w, on the host %s; stop that one, set leader to its address, or set another rootdirectory", ErrOtherWriter, b.Host)
}

// Writer holds the right to write, and tells readers of changes.
type Writer struct {
	object      Object
	self        Identity
	predecessor heartbeat

	sending  singleflight.Group
	count    int64
	lastSent atomic.Pointer[time.Time] // when the last good heartbeat began

	news    chan struct{}
	ended   context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mu    sync.Mutex
	page  Page
	times []time.Time // of each change
}

// Claim makes the caller the writer. If the last one did not leave in good order, and was
// not self, it first waits to see whether that is still alive. A write that it had begun
// may land later, so after any such end, forgetAll is called once none can.
func Claim(ctx context.Context, object Object, self Identity, forgetAll func()) (*Writer, error) {
	last, err := read(ctx, object)
	if err != nil {
		return nil, err
	}
	if last.Run != "" && !last.Closed && last.Identity != self {
		last, err = awaitExit(ctx, object, last)
		if err != nil {
			return nil, err
		}
	}
	w := &Writer{object: object, self: self, predecessor: last, news: make(chan struct{}, 1), page: Page{Position: Position{Run: rand.Text()}}}
	w.ended, w.end = context.WithCancelCause(context.WithoutCancel(ctx))
	err = w.send(false)
	if err == nil && last.Identity != self {
		time.Sleep(claimCheckDelay)
		err = w.send(false)
	}
	if err != nil {
		w.end(err)
		return nil, err
	}
	w.running.Go(w.run)
	if last.Run != "" && !last.Closed {
		w.running.Go(func() {
			if sleep(w.ended, lateWriteTime) == nil {
				forgetAll()
				w.Publish(Change{})
			}
		})
	}
	return w, nil
}

// awaitExit returns the last heartbeat once its writer is gone.
func awaitExit(ctx context.Context, object Object, last heartbeat) (heartbeat, error) {
	for start := time.Now(); time.Since(start) < takeoverTime; {
		if err := sleep(ctx, pollInterval); err != nil {
			return last, err
		}
		now, err := read(ctx, object)
		if err != nil || now.Closed {
			return now, err
		}
		if !now.is(last) {
			return now, otherWriter(now)
		}
	}
	return last, nil
}

func (w *Writer) run() {
	for sleep(w.ended, heartbeatPause) == nil {
		select {
		case <-w.news:
		case <-time.After(heartbeatInterval - heartbeatPause):
		case <-w.ended.Done():
			return
		}
		<-w.sendSoon() // if it fails, so do the writes
	}
}

// sendSoon begins a heartbeat, unless one is under way.
func (w *Writer) sendSoon() <-chan singleflight.Result {
	return w.sending.DoChan("", func() (any, error) {
		if err := context.Cause(w.ended); err != nil {
			return nil, err
		}
		return nil, w.send(false)
	})
}

// send replaces the object, unless another writer has. AWS could make the two steps one with
// If-Match, but not every store honours that, and distribution's driver does not send it.
func (w *Writer) send(closing bool) error {
	ctx := context.WithoutCancel(w.ended)
	began := time.Now()
	found, err := read(ctx, w.object)
	if err != nil {
		return err
	}
	next := heartbeat{Format: format, Identity: w.self, Count: w.count + 1, Closed: closing, Page: w.Since(Position{})}
	// The predecessor may have had one heartbeat on its way.
	late := found.Run == w.predecessor.Run && found.Count <= w.predecessor.Count+1
	if found.Run != next.Run && found.Run != "" && !late {
		w.end(otherWriter(found))
		return otherWriter(found)
	}
	content, err := json.Marshal(next)
	w.count++
	if err == nil {
		err = w.object.Write(ctx, content)
	}
	if err == nil {
		w.lastSent.Store(&began)
	}
	// So late a heartbeat may have covered a successor's, which gets the time to put its own back.
	if time.Since(began) > takeoverTime-2*heartbeatInterval {
		_ = sleep(w.ended, silenceTime) // the next heartbeat sees the end
	}
	return err
}

// Permit returns nil if a write may begin now. If the last heartbeat is too old, it makes another.
func (w *Writer) Permit(ctx context.Context) error {
	// The first heartbeat may be one that began long ago. After the second, S3 is just slow.
	for range 2 {
		if err := context.Cause(w.ended); err != nil || time.Since(*w.lastSent.Load()) < fenceTime {
			return err
		}
		select {
		case result := <-w.sendSoon():
			if result.Err != nil {
				return result.Err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Publish adds a change, once that is in the bucket.
func (w *Writer) Publish(c Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.page.Seq++
	w.page.Changes = append(w.page.Changes, c)
	w.times = append(w.times, time.Now())
	w.trim()
	select {
	case w.news <- struct{}{}:
	default:
	}
}

func (w *Writer) trim() {
	for len(w.times) > maxChanges || len(w.times) > 0 && time.Since(w.times[0]) > changeLifetime {
		w.page.Changes = w.page.Changes[1:]
		w.times = w.times[1:]
	}
}

// Since returns the changes that follow p, as far as they are remembered.
func (w *Writer) Since(p Position) Page {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trim()
	changes, ok := w.page.after(p)
	if !ok {
		changes = w.page.Changes
	}
	return Page{w.page.Position, slices.Clone(changes)}
}

// Ended returns a context that ends with the right to write.
func (w *Writer) Ended() context.Context { return w.ended }

// Close tells the last changes, and lets another writer start at once.
func (w *Writer) Close() error {
	if w.ended.Err() != nil {
		return nil //nolint:nilerr // a writer that has lost its right has nothing to tell
	}
	w.end(errClosed)
	w.running.Wait()
	<-w.sendSoon() // waits for any that Permit began
	return w.send(true)
}
