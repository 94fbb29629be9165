package model

import (
	"context"
	"os"
	"sync/atomic"
)

// countingContext calls a function when it is asked for a value for the Nth time. Each call of
// the storage driver asks, to start its trace span, so a kill needs no hook in the product.
type countingContext struct {
	context.Context
	left  atomic.Int64
	atNth func()
}

func (c *countingContext) Value(key any) any {
	if c.left.Add(-1) == 0 {
		c.atNth()
	}
	return c.Context.Value(key)
}

// countCalls runs work, and returns how often it asked its context for a value.
func countCalls(work func(context.Context)) int {
	ctx := &countingContext{Context: context.Background()}
	work(ctx)
	return int(-ctx.left.Load())
}

// perhapsKill runs work, and now and then kills it at a call between first and last.
//
// A kill renames the site's folder, which keeps it as it is at that instant: whatever the work
// does afterwards, cleaning up too, goes to the old path. Then the site starts again from what
// was kept.
func (q *sequence) perhapsKill(s *site, kind string, first, last int, work func(context.Context)) (killed bool) {
	nth := first + q.random.IntN(last-first)
	if !q.oneIn(3) {
		work(context.Background())
		return false
	}
	kept := s.dir + ".killed"
	renamed := make(chan error, 1)
	parent, cancel := context.WithCancel(context.Background())
	defer cancel()
	ctx := &countingContext{Context: parent}
	ctx.left.Store(int64(nth))
	ctx.atNth = func() {
		renamed <- os.Rename(s.dir, kept)
		cancel()
	}
	work(ctx)
	if ctx.left.Swap(-1) > 0 {
		return false // it ended first
	}
	q.must(<-renamed)
	q.log("  killed at call %d", nth)
	q.count("killed " + kind)
	_ = s.close() // its folder is gone
	q.must(os.RemoveAll(s.dir))
	q.must(os.Rename(kept, s.dir))
	q.open(s)
	return true
}
