package control

import (
	"runtime"
	"runtime/debug"
	"time"
)

// answerTime lets a command's answer go out first. That is as large as the store, and would be left behind.
const answerTime = 300 * time.Millisecond

// saveMemory returns what gives a pass's memory back. Go would keep it for the hours until the next.
func saveMemory() (done func()) {
	return func() {
		time.AfterFunc(answerTime, func() {
			runtime.GC() // a sync.Pool keeps its buffers through one collection
			debug.FreeOSMemory()
		})
	}
}
