package sync

import "golang.org/x/sync/errgroup"

// parallelItems bounds the goroutines at each level of a walk. The session bounds the real work.
const parallelItems = 32

// inParallel calls do with each item and its index, limit at a time, and waits for them all.
func inParallel[T any](limit int, items []T, do func(int, T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // do cannot fail
}

func forEach[T any](items []T, do func(T)) {
	inParallel(parallelItems, items, func(_ int, item T) { do(item) })
}

// mapEach is forEach that keeps the results, in order.
func mapEach[T, R any](items []T, do func(T) R) []R {
	results := make([]R, len(items))
	inParallel(parallelItems, items, func(i int, item T) { results[i] = do(item) })
	return results
}
