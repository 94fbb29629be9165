package control

import (
	"os"
	"runtime/debug"
	"sync"
)

// passGCPercent is GOGC during a pass over the whole store, when the heap is at its largest.
const passGCPercent = 40

// passes counts the syncs and collections under way in this process, whose setting GOGC is.
var passes struct {
	sync.Mutex
	running, usual int
}

// saveMemory keeps the heap tight until done is called, which then gives the pass's memory
// back. Go would keep it for the hours until the next.
func saveMemory() (done func()) {
	countPass(1)
	return func() {
		countPass(-1)
		debug.FreeOSMemory()
	}
}

func countPass(change int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	passes.Lock()
	defer passes.Unlock()
	if passes.running == 0 {
		passes.usual = debug.SetGCPercent(passGCPercent)
	}
	if passes.running += change; passes.running == 0 {
		debug.SetGCPercent(passes.usual)
	}
}
