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

// ReleaseWhenIdle gives the garbage of a sync or of a rush of clients back to the system once that is
// over, until ctx ends. Go would take minutes. It waits for as much garbage as a collection does.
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
		if idle && allocated-atRelease >= max(minGrowth, read(liveBytes)*growthPercent/100) {
			runtime.GC() // a sync.Pool keeps its buffers through one collection
			debug.FreeOSMemory()
			atRelease = allocated
		}
	}
}
