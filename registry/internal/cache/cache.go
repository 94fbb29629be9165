// Package cache keeps what was read from storage until a write says to forget it.
//
// It adds to the LRU library a bound by cost, and a guard against keeping what was loaded
// while a write went by.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache holds values up to a total cost, and drops the least recently used.
// Nothing expires: it stays right because every write calls Forget before it is
// acknowledged.
type Cache[K comparable, V any] struct {
	cost func(V) int

	mu     sync.Mutex
	values simplelru.LRUCache[K, V] // an interface, or every importer would compile the LRU again for each cache
	free   int
	writes uint64
}

// New returns a cache whose values cost at most limit in all.
func New[K comparable, V any](limit int, cost func(V) int) *Cache[K, V] {
	c := &Cache[K, V]{cost: cost, free: limit}
	c.values, _ = simplelru.NewLRU(math.MaxInt, func(_ K, v V) { c.free += cost(v) }) // fails only for a size below 1
	return c
}

// One is the cost function of a cache that is bounded by its number of values.
func One[V any](V) int { return 1 }

// Get returns the value for key, from load if it is not held. Errors are not kept.
func (c *Cache[K, V]) Get(key K, load func() (V, error)) (V, error) {
	c.mu.Lock()
	value, ok := c.values.Get(key)
	writes := c.writes
	c.mu.Unlock()
	if ok {
		return value, nil
	}

	value, err := load()
	if err != nil {
		return value, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	// After a write, what was loaded may be stale already.
	if c.writes == writes && !c.values.Contains(key) {
		c.add(key, value)
	}
	return value, nil
}

// Peek returns the value for key if it is held.
func (c *Cache[K, V]) Peek(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values.Get(key)
}

// Put holds a value that has no storage behind it.
func (c *Cache[K, V]) Put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values.Remove(key)
	c.add(key, value)
}

func (c *Cache[K, V]) add(key K, value V) {
	c.values.Add(key, value)
	c.free -= c.cost(value)
	for c.free < 0 {
		c.values.RemoveOldest()
	}
}

// Forget drops key. Call it after the change is in storage.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes++
	c.values.Remove(key)
}

// Drop frees the room of a value that has not changed. Unlike Forget, it spoils no load that is under way.
func (c *Cache[K, V]) Drop(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values.Remove(key)
}

// Clear drops everything.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes++
	c.values.Purge()
}

// Writes counts the calls of Forget and Clear.
func (c *Cache[K, V]) Writes() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writes
}
