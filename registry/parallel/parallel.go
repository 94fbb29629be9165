// Package parallel works on the items of a list side by side, a bounded number at a time.
package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// Map returns the result for each item, in the order of items.
func Map[T, R any](limit int, items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var taken atomic.Int64
	// A worker takes many items, since growing a new goroutine's stack can cost more than an item.
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
			results[i] = do(items[i])
		}
	}
	var others sync.WaitGroup
	for range min(limit, len(items)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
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
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var first atomic.Pointer[error]
	Each(limit, items, func(item T) {
		err := ctx.Err()
		if err == nil {
			err = do(ctx, item)
		}
		if err != nil && first.CompareAndSwap(nil, &err) {
			stop()
		}
	})
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}
