package auth

import (
	"context"
	"hash/maphash"
	"net/http"
	"net/netip"
	"runtime"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
)

// Failed logins are slowed by waiting and never by refusing, so nobody can be locked out.
const (
	// After a failure, the client's next try at that name waits. The pause doubles with
	// each failure, until one try succeeds or none has failed for forgetAfter.
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
	forgetAfter  = 5 * time.Minute
	maxStrikes   = 16384

	// failureGap lies between a client's failure and its next bcrypt check, for any name.
	failureGap = 100 * time.Millisecond

	// lanes is how many queues the clients share.
	lanes = 256
)

// clientOf returns the address that r came from. One IPv6 host may own a whole /64.
func clientOf(r *http.Request) string {
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	addr := remote.Addr().Unmap()
	if addr.Is4() {
		return addr.String()
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}

// source stands for a client that tries a name. It is a hash, since names can be long.
type source uint64

type strike struct {
	pause time.Duration
	at    time.Time
}

// strikes remembers who has failed to log in lately.
type strikes struct {
	seed   maphash.Seed
	noting sync.Mutex
	recent *lru.Cache[source, strike]
}

func newStrikes() *strikes {
	return &strikes{seed: maphash.MakeSeed(), recent: newCache[source, strike](maxStrikes)}
}

func (s *strikes) source(client, name string) source {
	return source(maphash.Comparable(s.seed, [2]string{client, name}))
}

func (s *strikes) due(from source) time.Duration {
	if last, ok := s.recent.Peek(from); ok && time.Since(last.at) < forgetAfter {
		return last.pause
	}
	return 0
}

// pause waits for as long as from has earned, and returns false if ctx ends first.
func (s *strikes) pause(ctx context.Context, from source) bool {
	due := s.due(from)
	if due == 0 {
		return true
	}
	select {
	case <-time.After(due):
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *strikes) note(from source, succeeded bool) {
	if succeeded {
		s.recent.Remove(from)
		return
	}
	s.noting.Lock()
	defer s.noting.Unlock()
	s.recent.Add(from, strike{pause: min(max(2*s.due(from), firstPause), longestPause), at: time.Now()})
}

// queue bounds bcrypt's work: one check at a time for a client, so that a flood delays
// others by one check at most, and half of the processors in all.
type queue struct {
	seed    maphash.Seed
	lanes   [lanes]*semaphore.Weighted
	workers *semaphore.Weighted
}

func newQueue() *queue {
	q := &queue{seed: maphash.MakeSeed(), workers: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1)))}
	for i := range q.lanes {
		q.lanes[i] = semaphore.NewWeighted(1)
	}
	return q
}

func (q *queue) lane(client string) *semaphore.Weighted {
	return q.lanes[maphash.String(q.seed, client)%lanes]
}

// run returns what check does in its turn, or false if ctx ends first.
func (q *queue) run(ctx context.Context, client string, check func() bool) bool {
	lane := q.lane(client)
	if lane.Acquire(ctx, 1) != nil {
		return false
	}
	if q.workers.Acquire(ctx, 1) != nil {
		lane.Release(1)
		return false
	}
	defer q.workers.Release(1)
	if check() {
		lane.Release(1)
		return true
	}
	time.AfterFunc(failureGap, func() { lane.Release(1) })
	return false
}
