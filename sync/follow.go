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

// Follow does what m's config has to be done unasked, until ctx ends: it syncs now and on the
// schedule, collects on that of gc, and finds and mends damage. Run one at a time.
func (s *Scheduler) Follow(ctx context.Context, m *mirror.Mirror) {
	ctx = audit.WithActor(ctx, audit.Actor{Kind: audit.Schedule})
	var all sync.WaitGroup
	all.Go(func() { s.followSyncs(audit.WithAction(ctx, audit.Sync), m) })
	all.Go(func() { s.followGC(audit.WithAction(ctx, audit.GC), m) })
	all.Go(func() { s.followScrub(ctx, m.Config().ScrubRate) })
	all.Go(func() { s.followDamage(audit.WithAction(ctx, audit.Repair), m) })
	all.Wait()
}

// followSyncs, offline, only makes the variants that the addresses call for.
func (s *Scheduler) followSyncs(ctx context.Context, m *mirror.Mirror) {
	defer s.update(func(state *State) { state.Next = time.Time{} })
	if err := m.MakeVariants(ctx); err != nil && ctx.Err() == nil {
		s.log.Error("rewriting failed", "error", err)
	}
	pauses := retry.New()
	var catchingUp sync.WaitGroup
	defer catchingUp.Wait()
	for {
		var looked source.Files
		result := s.scheduledSync(ctx, m, &looked, &catchingUp)
		if result == nil {
			return
		}
		next := retry.Next(pauses, result.Failures, m.Config().Schedule.Next(time.Now()))
		s.update(func(state *State) { state.Next = next.UTC() })
		s.logReport(result, next)
		s.waitForNextSync(ctx, next, looked)
		if ctx.Err() != nil {
			return
		}
	}
}

// waitForNextSync returns when the next sync is due: at its time, when asked, or once a source has changed.
func (s *Scheduler) waitForNextSync(ctx context.Context, next time.Time, looked source.Files) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, end := context.WithDeadline(ctx, next)
	defer end()
	if paths := looked.Looked(); len(paths) > 0 {
		watching.Go(func() {
			if watch.Until(ctx, paths, looked.Changed) == nil {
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
func (s *Scheduler) scheduledSync(ctx context.Context, m *mirror.Mirror, looked *source.Files, catchingUp *sync.WaitGroup) *Report {
	if _, err := m.Online(); err != nil {
		return nil
	}
	s.log.Info("sync started")
	done := make(chan struct{})
	catchingUp.Go(func() { s.catchUpWhenDue(ctx, m, done, catchingUp) })
	result, err := s.Sync(ctx, m, Options{Progress: s.logStored, sourceFiles: looked})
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

func (s *Scheduler) logStored(e report.Event) {
	if e.Kind == report.EventNew {
		s.log.Info("stored", "subject", e.Subject, "bytes", e.Total)
	}
}

func (s *Scheduler) logFailures(failures []report.Problem) {
	for _, p := range failures {
		s.log.Error("sync failure", "subject", p.Subject, "error", p.Message)
	}
}

func (s *Scheduler) logReport(result *Report, next time.Time) {
	for _, warning := range report.GroupRepeats(result.Warnings) {
		s.log.Warn("sync warning", "subject", warning.Subject, "warning", warning.Message, "count", warning.Count)
	}
	s.logFailures(result.Failures)
	s.log.Info("sync finished", "charts", len(result.Charts), "images", len(result.Images), "files", len(result.Files), "failures", len(result.Failures),
		"took", result.Finished.Sub(result.Started).Round(time.Millisecond), "next", next.Format(time.RFC3339))
}
