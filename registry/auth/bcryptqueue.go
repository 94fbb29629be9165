package auth

import (
	"context"
	"hash/maphash"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
)

// queue bounds bcrypt's work: one check at a time for a client, so that a flood delays
// others by one check at most, and half of the processors in all.
type queue struct {
	seed    maphash.Seed
	lanes   [lanes]*semaphore.Weighted
	workers *semaphore.Weighted
}

func newQueue() *queue {
	q := &queue{seed: maphash.MakeSeed(), workers: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1)))}
	for i := range q.lanes {
		q.lanes[i] = semaphore.NewWeighted(1)
	}
	return q
}

func (q *queue) lane(client string) *semaphore.Weighted {
	return q.lanes[maphash.String(q.seed, client)%lanes]
}

// run returns what check does in its turn, or false if ctx ends first.
func (q *queue) run(ctx context.Context, client string, check func() bool) bool {
	lane := q.lane(client)
	if lane.Acquire(ctx, 1) != nil {
		return false
	}
	if q.workers.Acquire(ctx, 1) != nil {
		lane.Release(1)
		return false
	}
	defer q.workers.Release(1)
	if check() {
		lane.Release(1)
		return true
	}
	time.AfterFunc(failureGap, func() { lane.Release(1) })
	return false
}
