package retry

import (
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/atoll/atoll/sync/report"
)

func TestARetryWaitsForAHostToReopenAndStillBacksOff(t *testing.T) {
	for reopensIn, want := range map[time.Duration]time.Duration{
		-time.Second:     2 * time.Minute,
		10 * time.Minute: 10 * time.Minute,
		6 * time.Hour:    Longest,
	} {
		failures := []report.Problem{{Temporary: true, Reopens: time.Now().Add(reopensIn)}}
		if got := pause(backoff.NewConstantBackOff(2*time.Minute), failures); got.Round(time.Minute) != want {
			t.Errorf("for a host that reopens in %s the pause is %s, want %s", reopensIn, got, want)
		}
	}
}
