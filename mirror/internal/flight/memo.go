package flight

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// ErrTimeout means that no answer came within the caller's timeout.
var ErrTimeout = errors.New("no answer yet")

// Forever is the timeout of a caller that has nothing else to offer.
const Forever time.Duration = -1

// Memo remembers the answers to a bounded number of questions.
type Memo[K comparable, V any] struct {
	tasks    *Tasks
	lifetime func(error) time.Duration

	mu    sync.Mutex
	calls *simplelru.LRU[K, *call[V]]
}

type answer[V any] struct {
	value   V
	err     error
	expires time.Time
}

// call is one asking of a question. Memo.mu guards its answers until done is closed.
type call[V any] struct {
	started time.Time
	done    chan struct{}
	earlier *answer[V] // the expired one, until this call has its own
	answer  *answer[V]
}

// NewMemo returns a Memo for size questions. lifetime says how long an answer holds.
func NewMemo[K comparable, V any](tasks *Tasks, size int, lifetime func(error) time.Duration) *Memo[K, V] {
	calls, _ := simplelru.NewLRU[K, *call[V]](size, nil) // fails only for a size below 1
	return &Memo[K, V]{tasks: tasks, lifetime: lifetime, calls: calls}
}

// Get returns the answer for key, from ask if none holds. It waits until the question
// is as old as timeout, and then makes do with the expired answer, if that was good.
// If it was a failure Get does not wait at all, so a hanging upstream costs its clients
// one timeout in all. The question goes on after Get has returned.
func (m *Memo[K, V]) Get(ctx context.Context, key K, timeout time.Duration, ask func(context.Context) (V, error)) (none V, err error) {
	c, earlier, err := m.join(ctx, key, ask)
	if err != nil {
		return none, err
	}
	if c.answered() {
		return c.answer.value, c.answer.err
	}
	var expired <-chan time.Time
	if timeout != Forever {
		if earlier != nil && earlier.err != nil {
			timeout = 0
		}
		expired = time.After(time.Until(c.started.Add(timeout)))
	}
	select {
	case <-c.done:
	case <-expired:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case c.answer != nil:
		return c.answer.value, c.answer.err
	case earlier != nil && earlier.err == nil:
		return earlier.value, nil
	default:
		return none, ErrTimeout
	}
}

func (m *Memo[K, V]) join(ctx context.Context, key K, ask func(context.Context) (V, error)) (c *call[V], earlier *answer[V], err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last, ok := m.calls.Get(key); ok && (last.answer == nil || last.holds()) {
		return last, last.earlier, nil
	} else if ok {
		earlier = last.answer
	}
	c = &call[V]{started: time.Now(), done: make(chan struct{}), earlier: earlier}
	err = m.tasks.Go(ctx, func(ctx context.Context) {
		value, err := ask(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.finish(c, value, err)
	})
	if err == nil {
		m.calls.Add(key, c)
	}
	return c, earlier, err
}

func (m *Memo[K, V]) finish(c *call[V], value V, err error) {
	c.earlier = nil
	c.answer = &answer[V]{value: value, err: err, expires: time.Now().Add(m.lifetime(err))}
	close(c.done)
}

func (c *call[V]) answered() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *call[V]) holds() bool { return c.answer != nil && time.Until(c.answer.expires) > 0 }

// Put notes an answer that was learnt in another way.
func (m *Memo[K, V]) Put(key K, value V, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &call[V]{done: make(chan struct{})}
	m.finish(c, value, err)
	m.calls.Add(key, c)
}

// Peek returns the answer for key if one holds, and asks nothing.
func (m *Memo[K, V]) Peek(key K) (value V, holds bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c, ok := m.calls.Peek(key); ok && c.holds() {
		return c.answer.value, true, c.answer.err
	}
	return value, false, nil
}

// Forget drops the answer for key.
func (m *Memo[K, V]) Forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls.Remove(key)
}
