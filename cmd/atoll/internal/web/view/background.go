package view

import (
	"context"
	"sync"
	"time"
)

const (
	// restFactor keeps the work to a twentieth of the time, however often a page is asked for. A load
	// balancer's probe of / would else have the store read without pause, and its caches emptied.
	restFactor = 20
	maxRest    = 5 * time.Minute
	// burst is how much rest may be put off, so that a person who reloads a page need not wait.
	burst = 2 * time.Minute

	// minLife is the least time for which an open page goes on showing a result.
	minLife = 10 * time.Second

	// maxWait is how long a request may wait for a result.
	maxWait = 2 * time.Second
)

// background is work that reads the whole store, and so may outlast the request that starts it. It runs only when asked for.
type background[T any] struct {
	work func() (T, error)

	mu      sync.Mutex
	last    outcome[T]
	due     time.Time
	running chan struct{} // nil unless it is
}

// outcome is that of one run. It is zero until the first has ended.
type outcome[T any] struct {
	value             T
	err               error
	started, finished time.Time
}

func (o outcome[T]) took() time.Duration { return o.finished.Sub(o.started) }
func (o outcome[T]) rest() time.Duration { return min(restFactor*o.took(), maxRest) }

// get returns the last outcome. That is current if its run began no earlier than since, and is not old. Otherwise
// another run is started once it is due. With wait, get gives that a moment, unless the last one took longer.
func (b *background[T]) get(ctx context.Context, since time.Time, wait bool) (last outcome[T], current bool) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for {
		last, current, running := b.poll(since)
		if current || running == nil || !wait || last.took() > maxWait {
			return last, current
		}
		select {
		case <-running:
		case <-ctx.Done():
			return last, false
		}
	}
}

// peek returns the last outcome, and starts nothing.
func (b *background[T]) peek() outcome[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last
}

// poll renews an outcome at half its age limit, so that an open page always has a current one.
func (b *background[T]) poll(since time.Time) (last outcome[T], current bool, running <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	life := max(minLife, b.last.rest(), b.last.took())
	age := time.Since(b.last.finished)
	current = !b.last.started.Before(since) && age < 2*life
	if (!current || age > life) && b.running == nil && !time.Now().Before(b.due) {
		b.running = make(chan struct{})
		go b.run()
	}
	return b.last, current, b.running
}

func (b *background[T]) run() {
	result := outcome[T]{started: time.Now()}
	result.value, result.err = b.work()
	result.finished = time.Now()

	b.mu.Lock()
	defer b.mu.Unlock()
	b.last = result
	b.due = later(b.due, result.finished.Add(-burst)).Add(result.rest())
	close(b.running)
	b.running = nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
