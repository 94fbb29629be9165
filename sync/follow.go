package sync

import (
	"context"
	"sync"
	"time"

	"github.com/atoll/atoll/config/watch"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/sync/internal/retry"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// Follow does the background work of m's config until ctx ends. It syncs now and on the schedule, collects garbage
// on the schedule of gc, and finds and mends damage. Run one at a time.
func (s *Scheduler) Follow(ctx context.Context, m *mirror.Mirror) {
	ctx = audit.WithActor(ctx, audit.Actor{Kind: audit.Schedule})
	var all sync.WaitGroup
	all.Go(func() { s.followSyncs(audit.WithAction(ctx, audit.Sync), m) })
	all.Go(func() { s.followGC(audit.WithAction(ctx, audit.GC), m) })
	all.Go(func() { s.followScrub(ctx, m.Config().ScrubRate) })
	all.Go(func() { s.followDamage(audit.WithAction(ctx, audit.Repair), m) })
	all.Wait()
}

// followSyncs makes the rewritten charts that the addresses call for, and then syncs on the schedule. Offline it
// does only the former.
func (s *Scheduler) followSyncs(ctx context.Context, m *mirror.Mirror) {
	defer s.update(func(state *State) { state.Next = time.Time{} })
	if err := m.MakeVariants(ctx); err != nil && ctx.Err() == nil {
		s.log.Error("rewriting failed", "error", err)
	}
	pauses := retry.New()
	var catchingUp sync.WaitGroup
	defer catchingUp.Wait()
	for {
		var sourceFiles source.Files
		result := s.scheduledSync(ctx, m, &sourceFiles, &catchingUp)
		if result == nil {
			return
		}
		next := retry.Next(pauses, result.Failures, m.Config().Schedule.Next(time.Now()))
		s.update(func(state *State) { state.Next = next.UTC() })
		s.logReport(result, next)
		s.waitForNextSync(ctx, next, sourceFiles)
		if ctx.Err() != nil {
			return
		}
	}
}

// waitForNextSync returns when the next sync is due: at its time, when asked, or once a source has changed.
func (s *Scheduler) waitForNextSync(ctx context.Context, next time.Time, sourceFiles source.Files) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, end := context.WithDeadline(ctx, next)
	defer end()
	if paths := sourceFiles.Looked(); len(paths) > 0 {
		watching.Go(func() {
			if watch.Until(ctx, paths, sourceFiles.Changed) == nil {
				s.log.Info("a source has changed")
				end()
			}
		})
	}
	select {
	case <-s.wake:
	case <-ctx.Done():
	}
}

// Wake has [Scheduler.Follow] sync now, or once more after the sync that it is running.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// scheduledSync returns a report even for a sync that could not run. It returns nil if there
// is no upstream to ask, and once ctx has ended.
func (s *Scheduler) scheduledSync(ctx context.Context, m *mirror.Mirror, sourceFiles *source.Files, catchingUp *sync.WaitGroup) *Report {
	if _, err := m.Online(); err != nil {
		return nil
	}
	s.log.Info("sync started")
	done := make(chan struct{})
	catchingUp.Go(func() { s.catchUpWhenDue(ctx, m, done, catchingUp) })
	result, err := s.Sync(ctx, m, Options{Progress: s.logStored, sourceFiles: sourceFiles})
	close(done)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		failed := report.NewCollector(nil)
		failed.Fail("sync", err)
		result = failed.Report()
		s.save(ctx, result)
	}
	return result
}

// sleep waits for d. It returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
