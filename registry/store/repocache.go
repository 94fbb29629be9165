package store

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// repoCache holds what is derived from one repository. Writers only note what they
// changed; the next reader reads that from storage again, so there is one source of
// truth and a writer never waits for a reader.
type repoCache struct {
	tags      tagView
	referrers referrerView
	// noFileTag is set while it is known that no tag is a plain file's.
	noFileTag atomic.Bool
	// revision moves on once the views know of a change.
	revision atomic.Uint64
}

// forget has the next readers read everything again.
func (s *repoCache) forget() {
	s.noFileTag.Store(false)

	s.tags.forget()
	s.referrers.mu.Lock()
	s.referrers.subjectOf = nil
	s.referrers.mu.Unlock()

	s.revision.Add(1)
}

// changes is a set of things to read again. It collects nothing before the first take,
// when all is yet to be read.
type changes[K comparable] struct {
	mu   sync.Mutex
	keys map[K]bool
}

func (c *changes[K]) add(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys != nil {
		c.keys[key] = true
	}
}

func (c *changes[K]) take() []K {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys == nil {
		c.keys = map[K]bool{}
	}
	keys := slices.Collect(maps.Keys(c.keys))
	clear(c.keys)
	return keys
}

// stop has it collect nothing until the next take.
func (c *changes[K]) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys = nil
}
