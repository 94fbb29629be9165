package feed

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// Reader follows the feed for one set of caches.
type Reader struct {
	object Object
	forget func(Change)

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	polling     singleflight.Group
	polled      atomic.Pointer[time.Time] // when the last good poll began
	last        heartbeat
	seen        time.Time // when last was first read
	validBefore time.Time // the caches are right for all that was written before

	mu sync.Mutex
	at Position
}

// Follow calls forget, which must not block, for each change until Close.
func Follow(ctx context.Context, object Object, forget func(Change)) (*Reader, error) {
	r := &Reader{object: object, forget: forget, validBefore: time.Now()}
	r.polled.Store(new(r.validBefore))
	r.ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := r.poll(); err != nil {
		r.stop()
		return nil, err
	}
	r.running.Go(func() {
		for sleep(r.ctx, pollInterval) == nil {
			<-r.pollSoon() // if it fails, so does Fresh
		}
	})
	return r, nil
}

// Close stops the polling.
func (r *Reader) Close() {
	r.stop()
	r.running.Wait()
}

// Fresh returns nil if the caches may answer now. If the last poll is too old, it makes another.
func (r *Reader) Fresh(ctx context.Context) error {
	for asked := time.Now(); asked.Sub(*r.polled.Load()) >= maxPollAge; {
		select {
		case result := <-r.pollSoon():
			if result.Err != nil {
				return result.Err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (r *Reader) pollSoon() <-chan singleflight.Result {
	return r.polling.DoChan("", func() (any, error) { return nil, r.poll() })
}

func (r *Reader) poll() error {
	began := time.Now()
	b, err := read(r.ctx, r.object)
	if err != nil {
		return err
	}
	r.Apply(b.Page)
	if !b.is(r.last) || r.seen.IsZero() {
		// This heartbeat came after the last poll began, and tells of all before it.
		r.last = b
		r.seen = time.Now()
		r.validBefore = *r.polled.Load()
	}
	// A writer that is killed may leave a change unpublished.
	settled := r.seen.Add(silenceTime)
	ended := r.seen.Add(lateWriteTime)
	wentSilent := r.validBefore.Before(settled) && began.Sub(r.validBefore) >= silenceTime
	lateWritesEnded := r.validBefore.Before(ended) && began.After(ended)
	if (wentSilent || lateWritesEnded) && !b.Closed {
		r.validBefore = began
		r.forget(Change{})
	}
	r.polled.Store(&began)
	return nil
}

// Position returns how far the reader has come.
func (r *Reader) Position() Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.at
}

// Apply takes in a page, from the bucket or straight from the writer.
func (r *Reader) Apply(page Page) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changes, ok := page.after(r.at)
	if !ok {
		changes = []Change{{}}
	}
	for _, c := range changes {
		r.forget(c)
	}
	if len(changes) > 0 {
		r.at = page.Position
	}
}
