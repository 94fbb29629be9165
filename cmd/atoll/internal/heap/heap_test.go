package heap

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func gcPercent() uint64 { return read("/gc/gogc:percent") }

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
	awaitPercent(t, 100)
	Tighten()
	t.Cleanup(func() { tight.Store(false) })
	awaitPercent(t, 40)
	runtime.KeepAlive(large)
	awaitPercent(t, 600)
}

var garbage []byte

func TestMemoryIsGivenBackOnceAfterWorkAndNotDuringIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const forced = "/gc/cycles/forced:gc-cycles"
		before := read(forced)
		go ReleaseWhenIdle(t.Context())
		for range 100 {
			garbage = make([]byte, 1<<20)
			time.Sleep(idleTime / 2)
		}
		if got := read(forced) - before; got != 0 {
			t.Errorf("%d collections were forced during the work", got)
		}
		time.Sleep(time.Minute)
		if got := read(forced) - before; got != 2 {
			t.Errorf("%d collections were forced after it, want the two of one release", got)
		}
	})
}
