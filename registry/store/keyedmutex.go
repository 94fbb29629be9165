package store

import (
	"hash/maphash"
	"sync"
)

// keyedMutex excludes work on equal keys, and now and then on unequal ones too, so
// never hold two keys of one keyedMutex at once.
type keyedMutex[K comparable] struct {
	stripes [256]sync.Mutex
}

var stripeSeed = maphash.MakeSeed()

func (m *keyedMutex[K]) lock(key K) (unlock func()) {
	stripe := &m.stripes[maphash.Comparable(stripeSeed, key)%uint64(len(m.stripes))]
	stripe.Lock()
	return stripe.Unlock
}
