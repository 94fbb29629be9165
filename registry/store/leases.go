package store

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"
)

// maxLeases bounds the digests whose last use is remembered between two collections. A sync uses every one
// in the store, and with more than this the collector could take nothing within a grace period of any sync.
const maxLeases = 4_000_000

const maxUnreportedLeases = 200_000

// leases tell the collector which content is in use although nothing names it yet.
type leases struct {
	// removing is held for writing while one piece of content is deleted.
	removing  sync.RWMutex
	deletions atomic.Uint64 // of manifests

	mu      sync.Mutex
	holders map[digest.Digest]int
	// lastUsed has a hash of each digest, and a time since opened. Two with one hash only stay for longer.
	lastUsed map[uint64]time.Duration
	opened   time.Time
	limit    int
	// unreported takes the place of lastUsed on a replica, which leaves collecting to the writer. It is nil elsewhere.
	unreported map[digest.Digest]time.Time

	// overflowed is when lastUsed last grew too large. All content counts as used then.
	overflowed time.Time
}

// Hold keeps the garbage collector from taking the given content, stored yet or not,
// until release is called. Hold a manifest's blobs before looking for them.
func (s *Store) Hold(digests ...digest.Digest) (release func()) { return s.leases.hold(digests...) }

func newLeases() *leases {
	return &leases{holders: map[digest.Digest]int{}, lastUsed: map[uint64]time.Duration{}, opened: time.Now(), limit: maxLeases}
}

func (l *leases) hold(digests ...digest.Digest) (release func()) {
	l.adjust(digests, 1)
	return sync.OnceFunc(func() { l.adjust(digests, -1) })
}

func (l *leases) adjust(digests []digest.Digest, holders int) {
	l.removing.RLock()
	defer l.removing.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for _, d := range digests {
		l.holders[d] += holders
		if l.holders[d] == 0 {
			delete(l.holders, d)
		}
		if l.unreported == nil {
			l.lastUsed[hashOf(d)] = now.Sub(l.opened)
		} else if len(l.unreported) < maxUnreportedLeases {
			l.unreported[d] = now
		}
	}
	if len(l.lastUsed) > l.limit {
		l.lastUsed = map[uint64]time.Duration{}
		l.overflowed = now
	}
}

// usedSince reports whether any of digests is held, or was at t or later.
func (l *leases) usedSince(digests []digest.Digest, t time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.overflowed.Before(t) || slices.ContainsFunc(digests, func(d digest.Digest) bool {
		used, known := l.lastUsed[hashOf(d)]
		return l.holders[d] > 0 || known && used >= t.Sub(l.opened)
	})
}

func hashOf(d digest.Digest) uint64 { return maphash.Comparable(stripeSeed, d) }

func (l *leases) forgetBefore(t time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.lastUsed, func(_ uint64, used time.Duration) bool { return used < t.Sub(l.opened) })
}

// Holder keeps content from the collector as it comes to be known. It is safe for concurrent use.
type Holder struct {
	leases *leases

	mu   sync.Mutex
	held []digest.Digest
}

// Holder returns one that holds nothing yet.
func (s *Store) Holder() *Holder { return &Holder{leases: s.leases} }

// Hold is [Store.Hold] until Release.
func (h *Holder) Hold(digests ...digest.Digest) {
	h.leases.adjust(digests, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held = append(h.held, digests...)
}

// Release gives all back.
func (h *Holder) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leases.adjust(h.held, -1)
	h.held = nil
}
