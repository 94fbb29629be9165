package heap

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

// A process is idle if it allocates less than idleBytes in idleTime.
const (
	idleTime  = 250 * time.Millisecond
	idleBytes = 256 << 10
)

// A release costs as much as the live heap is large, so it waits for this much garbage.
const (
	minRelease     = 4 << 20
	releasePercent = 5
)

// ReleaseWhenIdle gives the garbage of a sync or of a rush of clients back to the system once that is
// over, until ctx ends. Go would take minutes.
func ReleaseWhenIdle(ctx context.Context) {
	ticker := time.NewTicker(idleTime)
	defer ticker.Stop()
	var atRelease, atLastTick uint64
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		allocated := read(allocatedBytes)
		idle := allocated-atLastTick < idleBytes
		atLastTick = allocated
		if idle && allocated-atRelease >= read(liveBytes)*releasePercent/100+minRelease {
			runtime.GC() // a sync.Pool keeps its buffers through one collection
			debug.FreeOSMemory()
			atRelease = allocated
		}
	}
}
