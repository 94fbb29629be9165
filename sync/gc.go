package sync

import (
	"context"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/maintain"
)

// lastGCState is where the store keeps the last collection's outcome.
const lastGCState = "gc"

// GCState is what the garbage collector has done and will do.
type GCState struct {
	Next time.Time `json:"next,omitzero"`

	// Finished is when the last collection ended, with a Result or a Failure.
	Finished time.Time           `json:"finished,omitzero"`
	Result   *maintain.Collected `json:"result,omitempty"`
	Failure  string              `json:"failure,omitempty"`

	// Since is what the schedule counts from, so that restarts do not put it off for ever.
	Since time.Time `json:"since,omitzero"`
}

// GCState returns the collector's state.
func (s *Scheduler) GCState() GCState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gc
}

func (s *Scheduler) updateGC(ctx context.Context, change func(*GCState)) {
	s.mu.Lock()
	change(&s.gc)
	saved := s.gc
	s.mu.Unlock()
	saved.Next = time.Time{}
	_ = s.store.State.Save(ctx, lastGCState, saved) // if the disk is full, status says so
}

// Collect runs the garbage collector by the config's gc key, beside any sync.
func (s *Scheduler) Collect(ctx context.Context, m *mirror.Mirror, dryRun bool) (*maintain.Collected, error) {
	defer s.store.EmptyCaches()
	result, err := s.collect(ctx, m, dryRun)
	if !dryRun && ctx.Err() == nil {
		s.updateGC(ctx, func(state *GCState) {
			now := time.Now().UTC()
			state.Since = now
			state.Finished = now
			state.Result = result
			state.Failure = ""
			if err != nil {
				state.Failure = err.Error()
			}
		})
	}
	return result, err
}

func (s *Scheduler) collect(ctx context.Context, m *mirror.Mirror, dryRun bool) (_ *maintain.Collected, err error) {
	settings := m.Config().GC
	now := time.Now()
	policy := maintain.Policy{DryRun: dryRun, Before: now.Add(-settings.Grace), MaxSize: settings.MaxSize}
	// A running sync may be holding a chart back until more of its images have come.
	s.update(func(state *State) {
		if state.Running && state.started.Before(policy.Before) {
			policy.Before = state.started
		}
	})
	if settings.UnusedFor > 0 {
		policy.UnusedSince = now.Add(-settings.UnusedFor)
	}
	if err := addKeepRules(ctx, m, &policy); err != nil {
		return nil, err
	}
	if policy.Evicts() {
		policy.Needs, err = needsOf(ctx, m, s.State().Last)
		if err != nil {
			return nil, err
		}
	}
	return maintain.Collect(ctx, s.store, policy)
}

// followGC collects on m's gc schedule until ctx ends.
func (s *Scheduler) followGC(ctx context.Context, m *mirror.Mirror) {
	for ctx.Err() == nil {
		s.updateGC(ctx, func(state *GCState) {
			if now := time.Now().UTC(); state.Since.IsZero() || state.Since.After(now) {
				state.Since = now
			}
			state.Next = m.Config().GC.Schedule.Next(state.Since.Local()).UTC()
		})
		if !sleep(ctx, time.Until(s.GCState().Next)) {
			return
		}
		result, err := s.Collect(ctx, m, false)
		if err == nil {
			s.log.Info("gc finished", "evicted", len(result.Evicted), "blobs", result.Blobs, "uploads", result.Uploads, "freed", result.Freed)
			for _, warning := range result.Warnings {
				s.log.Warn("gc", "warning", warning)
			}
		} else if ctx.Err() == nil {
			s.log.Error("gc failed", "error", err)
		}
	}
}
