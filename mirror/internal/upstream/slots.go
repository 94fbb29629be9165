package upstream

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// These bound the connections to one host. They are apart so that a manifest never waits
	// for a layer, nor a layer for a slow client.
	maxTransfers = 32
	maxLookups   = 36
	maxStreams   = 64
	// maxLargeTransfers leaves the others to small blobs, whose time is mostly round trips.
	maxLargeTransfers = 16
	// maxBackgroundLookups leaves some for clients, while a sync's wait for their turn.
	maxBackgroundLookups = 32

	// smallBlob is the size up to which a blob does not count as a large transfer.
	smallBlob = 4 << 20
)

// slots bound the calls to one host. A call holds one slot for all its requests, be
// they for a token, a redirect or a resumption, so it never waits while it holds one.
// For its other ranges it borrows slots that are free, until another call needs them.
type slots struct {
	once                                                  sync.Once
	transfers, large, lookups, backgroundLookups, streams *semaphore.Weighted

	mu      sync.Mutex
	waiting int // for a transfer
	loans   []*loan
}

// loan is a slot that one range has borrowed.
type loan struct{ recall context.CancelFunc }

// takeSlot waits for one.
type takeSlot func(context.Context) (release func(), err error)

func (p *Pool) slotsOf(t target) *slots {
	s := p.slots.At(address(t.url))
	s.once.Do(func() {
		s.transfers = semaphore.NewWeighted(maxTransfers)
		s.large = semaphore.NewWeighted(maxLargeTransfers)
		s.lookups = semaphore.NewWeighted(maxLookups)
		s.backgroundLookups = semaphore.NewWeighted(maxBackgroundLookups)
		s.streams = semaphore.NewWeighted(maxStreams)
	})
	return s
}

func (s *slots) lookUp(ctx context.Context, background bool) (release func(), err error) {
	if background {
		return acquire(ctx, s.backgroundLookups, s.lookups)
	}
	return acquire(ctx, s.lookups)
}

func (s *slots) stream(ctx context.Context) (release func(), err error) {
	return acquire(ctx, s.streams)
}

// transfer is for what is large, or may be.
func (s *slots) transfer(ctx context.Context) (release func(), err error) {
	return s.reclaim(ctx, s.large, s.transfers)
}

func (s *slots) smallTransfer(ctx context.Context) (release func(), err error) {
	return s.reclaim(ctx, s.transfers)
}

// reclaim is acquire that ends a loan if it would have to wait.
func (s *slots) reclaim(ctx context.Context, all ...*semaphore.Weighted) (release func(), err error) {
	s.mu.Lock()
	if release, ok := tryAcquire(all...); ok {
		s.mu.Unlock()
		return release, nil
	}
	s.waiting++
	if last := len(s.loans) - 1; last >= 0 {
		s.loans[last].recall()
		s.loans = s.loans[:last]
	}
	s.mu.Unlock()

	release, err = acquire(ctx, all...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting--
	return release, err
}

// borrow takes a slot that nobody waits for. The context ends when somebody does.
func (s *slots) borrow(ctx context.Context) (_ context.Context, release func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting > 0 {
		return nil, nil, false
	}
	free, ok := tryAcquire(s.large, s.transfers)
	if !ok {
		return nil, nil, false
	}
	ctx, cancel := context.WithCancel(ctx)
	own := &loan{recall: cancel}
	s.loans = append(s.loans, own)
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.loans = slices.DeleteFunc(s.loans, func(l *loan) bool { return l == own })
		free()
	}, true
}

// acquire takes one of each semaphore, in order.
func acquire(ctx context.Context, all ...*semaphore.Weighted) (release func(), err error) {
	for i, s := range all {
		if err := s.Acquire(ctx, 1); err != nil {
			releaseAll(all[:i])
			return nil, err
		}
	}
	return func() { releaseAll(all) }, nil
}

func tryAcquire(all ...*semaphore.Weighted) (release func(), ok bool) {
	for i, s := range all {
		if !s.TryAcquire(1) {
			releaseAll(all[:i])
			return nil, false
		}
	}
	return func() { releaseAll(all) }, true
}

func releaseAll(all []*semaphore.Weighted) {
	for _, s := range all {
		s.Release(1)
	}
}
