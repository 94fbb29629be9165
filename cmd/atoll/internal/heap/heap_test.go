package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	for start := time.Now(); gcPercent() != want; runtime.GC() {
		if time.Since(start) > time.Minute {
			t.Fatalf("GOGC is %d, want %d", gcPercent(), want)
		}
	}
}

func TestGOGCFollowsTheHeapUnlessTheUserHasSetIt(t *testing.T) {
	usual := gcPercent()
	t.Setenv("GOGC", "77")
	Tune()
	if got := gcPercent(); got != usual {
		t.Errorf("GOGC went from %d to %d", usual, got)
	}

	t.Setenv("GOGC", "")
	Tune()
	awaitPercent(t, 600)
	large := make([]byte, 100<<20)
	awaitPercent(t, 40)
	runtime.KeepAlive(large)
	awaitPercent(t, 600)
}
