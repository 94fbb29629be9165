package upstream

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// How a throttle finds the gap between requests that a host allows. Times are in units of
// Options.RetryDelay, which is 250 ms.
const (
	firstGap   = 1.0 / 8
	longestGap = 16
	// shortestGap is where a gap no longer makes a difference, and is dropped.
	shortestGap = 1.0 / 256

	// Each accepted request narrows the gap a little, since limits change. Until a gap is found
	// that the host accepts, it also halves in each halvingTime.
	gentleNarrowing = 0.99
	halvingTime     = 12

	// A refusal widens the gap by this factor, and from the third in a row doubles it.
	widening = 1.25
	// heldRequests is how many go at a gap that was just widened, before it narrows again.
	heldRequests = 48
	// maxWidenings in a row that leave the refusals as scattered as before show that they
	// are not about the pace, as when others use up a limit that they share with Atoll.
	maxWidenings = 6
)

// throttle keeps one kind of request to the pace that a host allows. It lets all through
// until the host answers 429. rate.Limiter does not serve, since its waiters keep the turn
// that they were given at the old pace.
type throttle struct {
	unit time.Duration
	// Requests wait for head. Those of a sync wait for background first, so that a client's
	// request has at most one of them before it.
	head, background *semaphore.Weighted

	mu  sync.Mutex
	gap time.Duration // 0 while there is no need for one
	// last is when a request went, and closedUntil what Retry-After has asked for.
	last, closedUntil time.Time
	// round counts the changes of pace. A request of an earlier round says nothing of this one.
	round     int
	inARow    int // refusals
	widenings int
	held      int  // requests that are still to go at this gap
	found     bool // whether the host has accepted all that were held at some gap

	refusal failure // the latest
	// givenUp counts the times that the host refused even the slowest pace.
	givenUp int
}

func newThrottle(unit time.Duration) *throttle {
	return &throttle{unit: unit, head: semaphore.NewWeighted(1), background: semaphore.NewWeighted(1)}
}

func (th *throttle) units(n float64) time.Duration {
	return time.Duration(n * float64(th.unit))
}

// active reports whether requests are held back.
func (th *throttle) active() bool {
	th.mu.Lock()
	defer th.mu.Unlock()
	return th.gap > 0
}

// wait returns when a request may go, with the round to report its answer for.
func (th *throttle) wait(ctx context.Context, background bool) (round int, err error) {
	th.mu.Lock()
	round = th.round
	givenUp := th.givenUp
	free := th.gap == 0 && time.Now().After(th.closedUntil)
	th.mu.Unlock()
	if free {
		return round, nil
	}

	queues := []*semaphore.Weighted{th.head}
	if background {
		queues = []*semaphore.Weighted{th.background, th.head}
	}
	release, err := acquire(ctx, queues...)
	if err != nil {
		return 0, err
	}
	defer release()
	for {
		round, delay, err := th.take(givenUp)
		if err != nil || delay <= 0 {
			return round, err
		}
		if err := sleep(ctx, delay); err != nil {
			return 0, err
		}
	}
}

// take lets a request go, or says how long until it may.
func (th *throttle) take(givenUp int) (round int, delay time.Duration, err error) {
	th.mu.Lock()
	defer th.mu.Unlock()
	closedFor := time.Until(th.closedUntil)
	if closedFor > maxRetryAfter || th.givenUp != givenUp {
		return 0, 0, th.refusal.withAttempts(attemptsLater)
	}
	delay = max(closedFor, time.Until(th.last.Add(th.gap)))
	if delay <= 0 {
		th.last = time.Now()
	}
	return th.round, delay, nil
}

// accepted notes any answer but a 429.
func (th *throttle) accepted(round int) {
	th.mu.Lock()
	defer th.mu.Unlock()
	if th.gap == 0 || round != th.round {
		return
	}
	if th.inARow >= attemptsThrottled { // what was refused at every pace tells nothing of the right one
		th.gap = th.units(firstGap)
	}
	th.inARow = 0
	if th.held > 0 {
		th.held--
		if th.held == 0 {
			th.widenings = 0
			th.found = true
		}
		return
	}
	narrowing := gentleNarrowing
	if !th.found {
		narrowing = min(narrowing, math.Exp2(-float64(th.gap)/float64(th.units(halvingTime))))
	}
	th.gap = time.Duration(float64(th.gap) * narrowing)
	if th.gap < th.units(shortestGap) {
		th.gap = 0
	}
}

// refused notes a 429, and returns it as the caller is to take it.
func (th *throttle) refused(round int, f failure) failure {
	th.mu.Lock()
	defer th.mu.Unlock()
	if !f.reopens.Before(th.closedUntil) || time.Now().After(th.closedUntil) {
		th.closedUntil = f.reopens
		th.refusal = f
	}
	if round != th.round {
		return f
	}
	th.round++
	th.inARow++
	th.last = time.Now()
	if th.inARow >= f.attempts {
		th.givenUp++
		f.attempts = attemptsLater
	}
	switch {
	case th.gap == 0:
		th.gap = th.units(firstGap)
		th.widenings = 0
		th.found = false
	case th.inARow > 2:
		th.gap = min(2*th.gap, th.units(longestGap))
		th.widenings = 0
		th.held = 0
		th.found = false
	default:
		th.widen()
	}
	return f
}

// noteSharedRefusal notes a 429 for another kind of request, which may count against the same limit.
func (th *throttle) noteSharedRefusal() {
	th.mu.Lock()
	defer th.mu.Unlock()
	if th.gap > 0 {
		th.widen()
	}
}

func (th *throttle) widen() {
	if th.widenings == maxWidenings {
		th.held = 0
		return
	}
	th.gap = min(time.Duration(float64(th.gap)*widening), th.units(longestGap))
	th.widenings++
	th.held = heldRequests
}
