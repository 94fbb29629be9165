package sync

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/retry"
	"github.com/atoll/atoll/sync/report"
)

// Syncs take turns, and one slow upstream can make a turn last for hours. A sync that falls due
// meanwhile catches up beside it: it is an ordinary pass, for which the hosts that an earlier
// one is waiting for are down. So its report says little, and is not kept.
const (
	// slowSync is how long a pass must have run before another starts beside it.
	slowSync = 10 * time.Second
	// maxPasses bounds those that run at once. Each but the last is held up by a host of its own.
	maxPasses = 16
	// catchUpChecks is how often within slowSync it is asked whether a pass is due.
	catchUpChecks = 10
)

// passes are the passes that are running in one store.
type passes struct {
	// saving is held while a pass saves what it has withheld.
	saving sync.Mutex

	mu      sync.Mutex
	running []*pass // the oldest first
	// skippedHosts holds the hosts that were left out since the latest pass began.
	skippedHosts map[string]bool
}

func (ps *passes) all() []*pass {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return slices.Clone(ps.running)
}

// join adds p to the running passes until leave is called. It marks the earlier ones as overtaken.
func (ps *passes) join(p *pass) (leave func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, earlier := range ps.running {
		earlier.overtaken.Store(true)
	}
	p.saving = &ps.saving
	ps.skippedHosts = map[string]bool{}
	ps.running = append(ps.running, p)
	return func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		ps.running = slices.DeleteFunc(ps.running, func(other *pass) bool { return other == p })
	}
}

// blockedFor reports whether a pass is waiting for an upstream, and the latest pass has run for at least that long.
// If the latest is a catch-up, it must be waiting itself, or passes that are only busy would pile up.
func (ps *passes) blockedFor(atLeast time.Duration) bool {
	running := ps.all()
	if len(running) == 0 || len(running) >= maxPasses {
		return false
	}
	latest := running[len(running)-1]
	if latest.catchesUp {
		running = []*pass{latest}
	}
	isWaiting := func(p *pass) bool { return p.session.Calls.Waiting() }
	return time.Since(latest.began) >= atLeast && slices.ContainsFunc(running, isWaiting)
}

// haveTemporaryFailure reports whether a sync under way has met a failure that is worth another try.
func (ps *passes) haveTemporaryFailure() bool {
	return slices.ContainsFunc(ps.all(), func(p *pass) bool { return !p.catchesUp && p.HasTemporaryFailure() })
}

// mustSkip reports whether p must leave host out, since an earlier pass is waiting for it.
func (ps *passes) mustSkip(p *pass, host string) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if !anyWaitsFor(ps.running[:max(0, slices.Index(ps.running, p))], host) {
		return false
	}
	ps.skippedHosts[host] = true
	return true
}

// skippedHostIsFree reports whether no pass is waiting any more for a host that a catch-up has skipped.
func (ps *passes) skippedHostIsFree() bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for host := range ps.skippedHosts {
		if !anyWaitsFor(ps.running, host) {
			return true
		}
	}
	return false
}

func anyWaitsFor(passes []*pass, host string) bool {
	return slices.ContainsFunc(passes, func(p *pass) bool { return p.session.Calls.WaitsFor(host) })
}

// beginCatchUp registers a pass beside those that are running. It returns the function that runs it, which reports
// whether a chart was withheld.
func (s *Scheduler) beginCatchUp(ctx context.Context, m *mirror.Mirror, lock string) (run func() (withheld bool)) {
	p, err := newPass(m, mirror.Fetch, lock, s.logStored)
	if err != nil {
		return func() bool { return false } // the next sync says why
	}
	p.catchesUp = true
	p.session.Yields = true
	p.session.RememberLookups(false)
	p.session.Calls.Avoid = func(host string) bool { return s.passes.mustSkip(p, host) }
	leave := s.passes.join(p)
	return func() bool {
		defer leave()
		defer s.store.EmptyCaches()
		s.log.Info("a sync is waiting for an upstream; syncing the others beside it")
		result, err := p.run(ctx)
		if err != nil {
			return false
		}
		s.synced()
		withheld := slices.ContainsFunc(result.Failures, func(p report.Problem) bool { return p.Withheld })
		s.logFailures(slices.DeleteFunc(result.Failures, func(p report.Problem) bool { return p.Temporary }))
		return withheld
	}
}

// awaitTurn waits for the sync under way to end. If an upstream holds that up, the others catch up first.
func (s *Scheduler) awaitTurn(ctx context.Context, m *mirror.Mirror, lock string) error {
	for caughtUp := false; ctx.Err() == nil; {
		brief, cancel := context.WithTimeout(ctx, s.slowSync/catchUpChecks)
		err := s.syncing.Acquire(brief, 1)
		cancel()
		if err == nil {
			return nil
		}
		if (!caughtUp || s.passes.skippedHostIsFree()) && s.passes.blockedFor(s.slowSync) {
			catchUp := s.beginCatchUp(ctx, m, lock)
			catchUp()
			caughtUp = true
		}
	}
	return context.Cause(ctx)
}

// catchUpWhenDue starts a catch-up whenever a sync or a retry falls due while the running sync is blocked, until
// done is closed. Its passes may outlast that.
func (s *Scheduler) catchUpWhenDue(ctx context.Context, m *mirror.Mirror, done <-chan struct{}, started *sync.WaitGroup) {
	cfg := m.Config()
	pauses := retry.New()
	nextTurn := cfg.Schedule.Next(time.Now())
	nextRetry := time.Now()
	checks := time.NewTicker(s.slowSync / catchUpChecks)
	defer checks.Stop()
	var syncAgain atomic.Bool // for what only the slow upstream can give
	for {
		select {
		case <-checks.C:
		case <-s.wake:
			syncAgain.Store(true)
			nextTurn = time.Now()
		case <-done:
			if syncAgain.Load() {
				s.Wake()
			}
			return
		}
		now := time.Now()
		turnDue := !now.Before(nextTurn)
		retryDue := !now.Before(nextRetry) && s.passes.haveTemporaryFailure()
		due := turnDue || retryDue || s.passes.skippedHostIsFree()
		if !due || !s.passes.blockedFor(s.slowSync) {
			continue
		}
		run := s.beginCatchUp(ctx, m, cfg.Lock)
		started.Go(func() {
			withheld := run()
			if withheld && turnDue {
				syncAgain.Store(true)
			}
		})
		nextTurn = cfg.Schedule.Next(now)
		nextRetry = now.Add(pauses.NextBackOff())
	}
}
