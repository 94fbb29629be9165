// Package retry says when failed work is tried again.
//
// The first pause is about 2 seconds, and it doubles up to 15 minutes. It never goes past the work's next turn.
// If every failure needs a person, as a refused login does, the pauses are four times as long.
package retry

import (
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/atoll/atoll/sync/report"
)

// The pauses double from the first to the longest.
const (
	first   = 2 * time.Second
	Longest = 15 * time.Minute

	// Failures that need a person are not worth hurrying for, and logins may get locked.
	slowFactor = 4
)

// New returns the pauses of one piece of work.
func New() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, Multiplier: 2, MaxInterval: Longest, RandomizationFactor: 0.2}
}

// Next returns when work that has ended with failures, or with none, is due again. That is never past its next turn.
func Next(pauses backoff.BackOff, failures []report.Problem, turn time.Time) time.Time {
	if len(failures) == 0 {
		pauses.Reset()
		return turn
	}
	again := time.Now().Add(pause(pauses, failures))
	if again.Before(turn) {
		return again
	}
	return turn
}

// pause returns the time until the first of the failures is worth another try.
func pause(retry backoff.BackOff, failures []report.Problem) time.Duration {
	next := retry.NextBackOff()
	var pauses []time.Duration
	for _, p := range failures {
		switch {
		case !p.Reopens.IsZero():
			// A quota may come back sooner than it must, and asking about that is free.
			pauses = append(pauses, min(max(time.Until(p.Reopens), next), Longest))
		case p.Temporary:
			pauses = append(pauses, next)
		default:
			pauses = append(pauses, slowFactor*next)
		}
	}
	return slices.Min(pauses)
}
