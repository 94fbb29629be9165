// Package cached keeps values that are costly to get and that go stale, such as
// passwords and tokens.
//
// An expiring LRU has one lifetime for all its values, and cannot tell a caller that saw
// a value fail from one that is late to hear of its replacement.
package cached

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

var errAbandoned = errors.New("the caller that was fetching has left")

// Fetch gets a new value and says how long it lasts. Its argument is the value
// that it replaces, or nil.
type Fetch[T any] func(previous *T) (T, time.Duration, error)

// Value holds one value, which is fetched once for all who ask at the same time.
// The zero Value is empty and ready for use.
type Value[T any] struct {
	current atomic.Pointer[entry[T]]
	flight  singleflight.Group
}

type entry[T any] struct {
	value   T
	expires time.Time
}

// Get returns the value, and fetches it first if it is missing, has expired, or is
// stale: a result of an earlier Get that turned out not to work. An error reaches
// all who were waiting, and is not kept. fetch should stop when ctx ends; those
// who still wait then fetch for themselves.
func (v *Value[T]) Get(ctx context.Context, stale *T, fetch Fetch[T]) (*T, error) {
	for ctx.Err() == nil {
		if value, fresh := v.peek(stale); fresh {
			return value, nil
		}
		done := v.flight.DoChan("", func() (any, error) { return v.renew(ctx, stale, fetch) })
		select {
		case <-ctx.Done():
		case result := <-done:
			value, _ := result.Val.(*T)
			if errors.Is(result.Err, errAbandoned) || value != nil && value == stale {
				continue
			}
			return value, result.Err
		}
	}
	return nil, ctx.Err()
}

// Last returns the value that was fetched last, however old, or nil.
func (v *Value[T]) Last() *T {
	value, _ := v.peek(nil)
	return value
}

func (v *Value[T]) peek(stale *T) (value *T, fresh bool) {
	e := v.current.Load()
	if e == nil {
		return nil, false
	}
	return &e.value, &e.value != stale && time.Now().Before(e.expires)
}

func (v *Value[T]) renew(ctx context.Context, stale *T, fetch Fetch[T]) (*T, error) {
	previous, fresh := v.peek(stale)
	if fresh {
		return previous, nil
	}
	value, lifetime, err := fetch(previous)
	if ctx.Err() != nil {
		return nil, errAbandoned
	}
	if err != nil {
		return nil, err
	}
	e := &entry[T]{value: value, expires: time.Now().Add(lifetime)}
	v.current.Store(e)
	return &e.value, nil
}

// Table holds state by key, and forgets the keys that were used longest ago.
type Table[K comparable, V any] struct {
	entries *lru.Cache[K, *V]
}

// NewTable returns a table of at most size keys. It panics unless size is positive.
func NewTable[K comparable, V any](size int) Table[K, V] {
	entries, err := lru.New[K, *V](size)
	if err != nil {
		panic(err)
	}
	return Table[K, V]{entries}
}

// At returns the state of key, which starts out as the zero V.
func (t Table[K, V]) At(key K) *V {
	if state, ok := t.entries.Get(key); ok {
		return state
	}
	state := new(V)
	if other, ok, _ := t.entries.PeekOrAdd(key, state); ok {
		return other
	}
	return state
}

// All returns the state of every key.
func (t Table[K, V]) All() []*V { return t.entries.Values() }
