package mirror

import (
	"context"
	"sync"

	"github.com/opencontainers/go-digest"
)

// turns lets one caller at a time work on a digest.
type turns struct {
	mu   sync.Mutex
	busy map[digest.Digest]chan struct{}
}

func (t *turns) take(ctx context.Context, d digest.Digest) (release func(), err error) {
	for {
		free, busy := t.try(d)
		if !busy {
			return func() { t.release(d) }, nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *turns) try(d digest.Digest) (free chan struct{}, busy bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if free, busy := t.busy[d]; busy {
		return free, true
	}
	if t.busy == nil {
		t.busy = map[digest.Digest]chan struct{}{}
	}
	t.busy[d] = make(chan struct{})
	return nil, false
}

func (t *turns) release(d digest.Digest) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.busy[d])
	delete(t.busy, d)
}
