package parallel

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Limit is a semaphore for each key, so that work on one key never waits for another's.
type Limit[K comparable] struct {
	each int64

	mu   sync.Mutex
	keys map[K]*keyLimit // only those in use
}

type keyLimit struct {
	*semaphore.Weighted
	users int // holders and waiters
}

// NewLimit returns a Limit that lets each callers at a time work on one key.
func NewLimit[K comparable](each int) *Limit[K] {
	return &Limit[K]{each: int64(each), keys: map[K]*keyLimit{}}
}

// Acquire waits for a turn at key. The only error is that ctx has ended.
func (l *Limit[K]) Acquire(ctx context.Context, key K) (release func(), err error) {
	limit := l.join(key)
	if err := limit.Acquire(ctx, 1); err != nil {
		l.leave(key)
		return nil, err
	}
	return func() {
		limit.Release(1)
		l.leave(key)
	}, nil
}

func (l *Limit[K]) join(key K) *keyLimit {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys[key] == nil {
		l.keys[key] = &keyLimit{Weighted: semaphore.NewWeighted(l.each)}
	}
	l.keys[key].users++
	return l.keys[key]
}

func (l *Limit[K]) leave(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keys[key].users--
	if l.keys[key].users == 0 {
		delete(l.keys, key)
	}
}

// EachBy is [Each] with a limit for each key.
func EachBy[T any, K comparable](limit int, items []T, keyOf func(T) K, do func(T)) {
	groups := map[K][]T{}
	for _, item := range items {
		groups[keyOf(item)] = append(groups[keyOf(item)], item)
	}
	var all sync.WaitGroup
	for _, group := range groups {
		all.Go(func() { Each(limit, group, do) })
	}
	all.Wait()
}
