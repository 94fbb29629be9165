package upstream

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// pullsPerImage is about the most that one image takes, with all its platforms and attestations.
	pullsPerImage = 20
	// pacedImages is how many images at once are enough to keep up with a host that holds Atoll back.
	pacedImages = 4
)

// turns let only as many images pull at once as the host's limits will let finish. Else a
// quota would be spent on the first manifests of many images, and complete none.
type turns struct {
	queue *semaphore.Weighted
	freed chan struct{}

	mu    sync.Mutex
	taken int
}

func newTurns() *turns {
	return &turns{queue: semaphore.NewWeighted(1), freed: make(chan struct{}, 1)}
}

// awaitTurn returns once one more image may pull.
func (l *limits) awaitTurn(ctx context.Context) (end func(), err error) {
	t := l.turns
	if err := t.queue.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.queue.Release(1)
	for !t.take(l.affords) {
		select {
		case <-t.freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return t.free, nil
}

// affords reports whether so many images can pull at once.
func (l *limits) affords(images int) bool {
	q, reported := l.quota.current()
	if reported && images*pullsPerImage > q.Remaining {
		return false
	}
	return images <= pacedImages || !l.pulls.active()
}

func (t *turns) take(affords func(images int) bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.taken > 0 && !affords(t.taken+1) {
		return false
	}
	t.taken++
	return true
}

func (t *turns) free() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.taken--
	select {
	case t.freed <- struct{}{}:
	default:
	}
}

// Turn is one image's. It begins with the image's first pull, so one that needs none never waits.
type Turn struct {
	begin sync.Once
	end   func() // nil until it has begun
	err   error
}

// End must be called once, when the image has all its manifests. A later pull takes no turn.
func (t *Turn) End() {
	t.begin.Do(func() {})
	if t.end != nil {
		t.end()
	}
}

// For returns a repository whose pulls wait for the turn.
func (t *Turn) For(r *Repository) *Repository {
	inTurn := *r
	inTurn.turn = t
	return &inTurn
}

// awaitTurn is called before each pull.
func (r *Repository) awaitTurn(ctx context.Context, pull target) error {
	if r.turn == nil {
		return nil
	}
	r.turn.begin.Do(func() {
		r.turn.end, r.turn.err = r.learnLimits(ctx, pull).awaitTurn(ctx)
	})
	return r.turn.err
}
