package mirror

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// turns lets one caller at a time work on a key.
type turns[K comparable] struct {
	mu   sync.Mutex
	busy map[K]chan struct{}
}

func (t *turns[K]) take(ctx context.Context, key K) (release func(), err error) {
	for {
		t.mu.Lock()
		free, busy := t.busy[key]
		if !busy {
			if t.busy == nil {
				t.busy = map[K]chan struct{}{}
			}
			t.busy[key] = make(chan struct{})
		}
		t.mu.Unlock()
		if !busy {
			return func() { t.release(key) }, nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *turns[K]) release(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.busy[key])
	delete(t.busy, key)
}

// once does the work for each key one time, and gives every caller that result.
type once[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

func (o *once[K, V]) do(key K, work func() (V, error)) (V, error) {
	o.mu.Lock()
	result, ok := o.results[key]
	if !ok {
		if o.results == nil {
			o.results = map[K]func() (V, error){}
		}
		result = sync.OnceValues(work)
		o.results[key] = result
	}
	o.mu.Unlock()
	return result()
}

// each calls do for every item, limit at a time, and returns the first error. A failure
// does not stop the others, so that what they fetch need not be fetched again.
func each[T any](items []T, limit int, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
