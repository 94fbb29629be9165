package control

import (
	"os"
	"runtime"
)

// writingThreads keep a disk busy with small files, and the cores with hashing meanwhile.
const writingThreads = 8

// addWritingThreads is for a command that fills the store. A goroutine that waits for a short fsync
// keeps its place among the GOMAXPROCS that run, so on two cores two such waits stop all work.
// A daemon does without: under a CPU limit, more threads would have its clients throttled.
func addWritingThreads() (undo func()) {
	if os.Getenv("GOMAXPROCS") != "" || runtime.GOMAXPROCS(0) >= writingThreads {
		return func() {}
	}
	runtime.GOMAXPROCS(writingThreads)
	return runtime.SetDefaultGOMAXPROCS
}
