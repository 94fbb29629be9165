package auth

import (
	"context"
	"hash/maphash"
	"net/http"
	"net/netip"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Failed logins are slowed by waiting and never by refusing, so nobody can be locked out.
const (
	// After a failure, the client's next try at that name waits. The pause doubles with
	// each failure, until one try succeeds or none has failed for forgetAfter.
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
	forgetAfter  = 5 * time.Minute
	maxFailures  = 16384

	// failureGap lies between a client's failure and its next bcrypt check, for any name.
	failureGap = 100 * time.Millisecond

	// lanes is how many queues the clients share.
	lanes = 256
)

// clientOf returns the address that r came from. One IPv6 host may own a whole /64.
//
// All who share a proxy or NAT are one client. Once a user has logged in from there, guesses at that
// user's password need no bcrypt to be told apart, so only the pause slows them.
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

type failure struct {
	pause time.Duration
	at    time.Time
}

// failures remembers who has failed to log in lately.
type failures struct {
	seed   maphash.Seed
	noting sync.Mutex
	recent *lru.Cache[source, failure]
}

func newFailures() *failures {
	return &failures{seed: maphash.MakeSeed(), recent: newCache[source, failure](maxFailures)}
}

func (s *failures) source(client, name string) source {
	return source(maphash.Comparable(s.seed, [2]string{client, name}))
}

func (s *failures) due(from source) time.Duration {
	if last, ok := s.recent.Peek(from); ok && time.Since(last.at) < forgetAfter {
		return last.pause
	}
	return 0
}

// pause waits for as long as from has earned, and returns false if ctx ends first.
func (s *failures) pause(ctx context.Context, from source) bool {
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

func (s *failures) note(from source, succeeded bool) {
	if succeeded {
		s.recent.Remove(from)
		return
	}
	s.noting.Lock()
	defer s.noting.Unlock()
	s.recent.Add(from, failure{pause: min(max(2*s.due(from), firstPause), longestPause), at: time.Now()})
}
