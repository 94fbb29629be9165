package upstream

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// retrier paces the attempts of one call. backoff.Retry does not serve, since the
// number of attempts depends on the failure, and a download earns new ones by progress.
type retrier struct {
	delays   backoff.ExponentialBackOff
	failures int
}

func (p *Pool) retrier() *retrier {
	return &retrier{
		delays: backoff.ExponentialBackOff{
			InitialInterval:     p.options.RetryDelay,
			RandomizationFactor: 0.25,
			Multiplier:          2,
			MaxInterval:         backoff.DefaultMaxInterval,
		},
	}
}

// do calls attempt until it succeeds or is not worth another try.
func (r *retrier) do(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := r.pause(ctx, err); err != nil {
			return err
		}
	}
}

// pause waits until the attempt after the one that ended with err is due, or returns
// the error to give up with.
func (r *retrier) pause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f := failureOf(err)
	if f.retryAfter > maxRetryAfter {
		f.problem += fmt.Sprintf(" and asks for a wait of %s, which is over the limit of %s", f.retryAfter, maxRetryAfter)
		return f
	}
	r.failures++
	if r.failures >= f.attempts {
		return err
	}
	delay := f.retryAfter
	if f.attempts != attemptsThrottled { // or the host's throttle does the waiting
		delay = max(delay, r.delays.NextBackOff())
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delay {
		return err
	}
	return sleep(ctx, delay)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *retrier) reset() {
	r.failures = 0
	r.delays.Reset()
}

// retryAfter reads seconds or a date, and measures a date by the upstream's own clock.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return max(0, until.Sub(upstreamsClock(header)).Round(time.Second))
}

func upstreamsClock(header http.Header) time.Time {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return time.Now()
	}
	return now
}
