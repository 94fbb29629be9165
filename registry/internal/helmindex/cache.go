package helmindex

import (
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/atoll/atoll/registry/store"
)

// Bounds on the rendered indexes. Those of the path last used always stay.
const (
	cachedBytes = 128 << 20
	cachedPaths = 4096
)

// Cache keeps each index for as long as its source is the same. Clients that ask for
// an index while it is being rendered wait for that rendering.
type Cache struct {
	mu    sync.Mutex
	slots *simplelru.LRU[slotKey, *slot]
	used  int
}

type slotKey struct{ path, readers string }

// slot holds the indexes of one path.
type slot struct {
	cost int // guarded by Cache.mu

	mu        sync.Mutex
	charts    []*store.Chart
	offering  bool
	offer     offer // kept while the upstream is down, since it is likely to return unchanged
	byAddress map[string]*Index
	entries   map[string]encodings // those of each address's last index, which outlast it
	lastSize  int64
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	c := &Cache{}
	c.slots, _ = simplelru.NewLRU(cachedPaths, func(_ slotKey, s *slot) { c.used -= s.cost }) // fails only for a size below 1
	return c
}

// Get returns the index at path as the clients of one address see it. The
// path "" lists all charts, so its URLs hold each chart's folder.
func (c *Cache) Get(path, address string, source Source, served Served) (*Index, error) {
	key := slotKey{path, source.Readers}
	s := c.slot(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.update(source); err != nil {
		return nil, err
	}
	if index, ok := s.byAddress[address]; ok {
		return index, nil
	}
	r := renderer{root: path == "", served: served, earlier: s.entries[address], encoded: make(encodings, len(s.charts))}
	r.likelySize = s.lastSize + s.lastSize/16
	if s.offering {
		r.offer = s.offer
	}
	index, err := r.render(s.charts)
	if err != nil {
		return nil, err
	}
	s.byAddress[address] = index
	s.entries[address] = r.encoded
	s.lastSize = index.size
	c.charge(key, s)
	return index, nil
}

// update drops the indexes if their source has changed.
func (s *slot) update(source Source) error {
	offering := source.Offered != nil
	if offering && !s.offer.isOf(source.Offered) {
		clear(s.byAddress)
		offer, err := newOffer(source.Offered)
		if err != nil {
			return err
		}
		s.offer = offer
	}
	if offering != s.offering || !slices.Equal(s.charts, source.Charts) {
		clear(s.byAddress)
		s.charts = source.Charts
		s.offering = offering
	}
	return nil
}

func (c *Cache) slot(key slotKey) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, ok := c.slots.Get(key)
	if !ok {
		s = &slot{byAddress: map[string]*Index{}, entries: map[string]encodings{}}
		c.slots.Add(key, s)
	}
	return s
}

func (c *Cache) charge(key slotKey, s *slot) {
	cost := s.offer.memory()
	for _, index := range s.byAddress {
		cost += index.memory()
	}
	for _, entries := range s.entries {
		cost += entries.memory()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, _ := c.slots.Get(key); held != s {
		return
	}
	c.used += cost - s.cost
	s.cost = cost
	for c.used > cachedBytes && c.slots.Len() > 1 {
		c.slots.RemoveOldest()
	}
}
