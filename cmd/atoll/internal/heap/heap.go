// Package heap sets how often Go collects garbage, and when a daemon gives freed memory back.
// Go's default lets any heap double, so it collects a small one many times a second.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// A heap may grow by minGrowth or by a share of itself before the next collection, whichever is more.
const (
	minGrowth    = 24 << 20
	usualPercent = 100
	tightPercent = 40
)

var tight atomic.Bool

// smallestHeap is what Go itself takes a smaller heap for: https://go.dev/doc/gc-guide#GOGC.
const smallestHeap = 4 << 20

// Tune holds for the rest of the process. It does nothing if the user has set GOGC.
func Tune() {
	if os.Getenv("GOGC") == "" {
		adjust()
	}
}

// Tighten spends time to save memory, from the next collection on. It is for a process that runs for long.
func Tighten() { tight.Store(true) }

// adjust sets GOGC for the heap as the last collection left it, and runs again after the next.
func adjust() {
	debug.SetGCPercent(percentFor(read(liveBytes)))

	garbage := new(*byte) // with a pointer, or Go might keep it in one block with something live
	runtime.AddCleanup(garbage, func(struct{}) { adjust() }, struct{}{})
}

func percentFor(live uint64) int {
	least := usualPercent
	if tight.Load() {
		least = tightPercent
	}
	return max(least, int(100*minGrowth/max(live, smallestHeap))) //nolint:gosec // at most 600
}

// Metrics of the runtime.
const (
	liveBytes      = "/gc/heap/live:bytes"
	allocatedBytes = "/gc/heap/allocs:bytes"
)

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
