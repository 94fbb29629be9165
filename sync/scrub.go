package sync

import (
	"context"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/sync/internal/retry"
)

// lastScrubState is where the store keeps a ScrubState.
const lastScrubState = "scrub"

const (
	// scrubPauseFactor keeps the scrub to a hundredth of the time.
	scrubPauseFactor = 100
	minScrubPause    = time.Minute
	maxScrubPause    = 7 * 24 * time.Hour
	// bucketScrubPause is longer, since reads are paid for there and the store checks its own bytes.
	bucketScrubPause = 30 * 24 * time.Hour
	// scrubSaveInterval is the most work that a kill makes the scrub do again.
	scrubSaveInterval = time.Minute
)

// ScrubState is what the background check of all stored bytes has done and will do.
type ScrubState struct {
	// Finished is when the last pass ended, and Next when one begins or goes on.
	Finished time.Time `json:"finished,omitzero"`
	Next     time.Time `json:"next,omitzero"`
	// Reached is the last blob that the pass under way has read, and Read its bytes so far.
	Reached digest.Digest `json:"reached,omitempty"`
	Read    int64         `json:"read,omitempty"`
	// Failure names the last blob that the latest pass could not read.
	Failure string `json:"failure,omitempty"`
}

// ScrubState returns the scrub's state.
func (s *Scheduler) ScrubState() ScrubState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scrub
}

func (s *Scheduler) setScrub(state ScrubState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrub = state
}

func (s *Scheduler) saveScrub(ctx context.Context) {
	_ = s.store.State.Save(ctx, lastScrubState, s.ScrubState()) // if the disk is full, status says so
}

// followScrub rehashes the whole store again and again, until ctx ends.
func (s *Scheduler) followScrub(ctx context.Context, bytesPerSecond int64) {
	state := s.ScrubState()
	switch {
	case bytesPerSecond == 0:
		state.Next = time.Time{}
		s.setScrub(state)
		return
	case state.Next.IsZero(), time.Until(state.Next) > bucketScrubPause: // the clock was wrong
		state.Next = time.Now().Add(minScrubPause).UTC()
		s.setScrub(state)
	}
	for sleep(ctx, time.Until(s.ScrubState().Next)) {
		s.scrubOnce(ctx, bytesPerSecond)
	}
}

// scrubOnce goes on with the pass under way, or begins one.
func (s *Scheduler) scrubOnce(ctx context.Context, bytesPerSecond int64) {
	defer s.saveScrub(context.WithoutCancel(ctx))
	state := s.ScrubState()
	if state.Reached == "" {
		state.Failure = ""
	}
	saved := time.Now()
	err := maintain.Scrub(ctx, s.store, state.Reached, bytesPerSecond, func(blob maintain.Scrubbed) {
		state.Reached = blob.Digest
		state.Read += blob.Cost
		if blob.Err != nil {
			state.Failure = fmt.Sprintf("blob %s could not be read: %v", blob.Digest, blob.Err)
		}
		s.setScrub(state)
		if time.Since(saved) >= scrubSaveInterval {
			s.saveScrub(ctx)
			saved = time.Now()
		}
	})
	now := time.Now().UTC()
	switch {
	case ctx.Err() != nil:
	case err != nil:
		s.log.Error("the scrub failed, and will go on later", "error", err)
		state.Next = now.Add(retry.Longest)
		s.setScrub(state)
	default:
		s.setScrub(ScrubState{Finished: now, Failure: state.Failure, Next: now.Add(s.scrubPause(state.Read, bytesPerSecond))})
	}
}

func (s *Scheduler) scrubPause(read, bytesPerSecond int64) time.Duration {
	if s.store.Bucket != nil {
		return bucketScrubPause
	}
	seconds := min(scrubPauseFactor*read/bytesPerSecond, int64(maxScrubPause/time.Second))
	return max(minScrubPause, time.Duration(seconds)*time.Second)
}
