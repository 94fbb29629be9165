// Package parallel works on the items of a list side by side, a bounded number at a time.
package parallel

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Map returns the result for each item, in the order of items.
func Map[T, R any](limit int, items []T, do func(T) R) []R {
	results := make([]R, len(items))
	if len(items) == 1 {
		results[0] = do(items[0])
		return results
	}
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // no goroutine returns an error
	return results
}

// Each calls do for every item.
func Each[T any](limit int, items []T, do func(T)) {
	Map(limit, items, func(item T) struct{} {
		do(item)
		return struct{}{}
	})
}

// Try calls do for each item, and stops at the first error.
func Try[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}

// Once does the work for each key one time, and gives every caller that result.
// The zero value is ready to use.
type Once[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

// Do returns the result for key, from work if it is the first to ask.
func (o *Once[K, V]) Do(key K, work func() (V, error)) (V, error) {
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
