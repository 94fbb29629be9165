package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Exit codes of the child. The Go runtime uses 2.
const (
	exitBroken = 1
	exitCPU    = 10
	exitMemory = 11
	exitOrphan = 12
)

const watchInterval = 10 * time.Millisecond

// A child collects no garbage until it holds a quarter of its memory. Most end before that, and save a sixth of their time.
const (
	uncollectedShare = 4
	defaultGCPercent = 100
)

// Serve returns at once, unless this process is a child that [Job.Run] started.
// Then it does the work, and never returns.
func (j *Job[In, Out]) Serve() {
	if os.Getenv(marker) != j.name {
		return
	}
	fmt.Fprintln(os.Stderr, j.serve())
	syscall.Exit(exitBroken) // os.Exit sleeps for a second under the race detector
}

// serve answers requests, all under the limits of the first, until one cannot be read or answered.
func (j *Job[In, Out]) serve() error {
	input := json.NewDecoder(os.Stdin)
	var req request[In]
	if err := input.Decode(&req); err != nil {
		return err
	}
	var stepStart atomic.Int64
	nextStep := func() { stepStart.Store(cpuTime()) }
	go watch(req.Limits, &stepStart)
	later := make(chan request[In])
	go receive(input, later)
	if err := confine(req.Limits); err != nil {
		return err
	}
	for {
		out, err := j.work(req.In, nextStep)
		reply := answer[Out]{Out: out}
		if err != nil {
			reply.Error = err.Error()
		}
		if err := json.NewEncoder(os.Stdout).Encode(reply); err != nil {
			return err
		}
		req = <-later
		nextStep()
	}
}

// receive ends the process with its parent, even in the middle of the work.
func receive[In any](input *json.Decoder, requests chan<- request[In]) {
	for {
		var req request[In]
		if input.Decode(&req) != nil {
			syscall.Exit(exitOrphan)
		}
		requests <- req
	}
}

func confine(limits Limits) error {
	log.SetOutput(io.Discard) // the parent reads stderr for the runtime's last words
	debug.SetMaxStack(int(limits.Stack))
	debug.SetMemoryLimit(int64(limits.Memory / 4 * 3)) // so that garbage is not held against the work
	protectHost()
	// With no new descriptors there are no sockets and no files. The runtime's poller
	// needs its own, and the first timer makes it open them.
	time.Sleep(time.Nanosecond)
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{})
}

// watch ends the process at a limit. The kernel's limits on memory will not do:
// macOS ignores them, and Linux counts address space, not use.
func watch(limits Limits, stepStart *atomic.Int64) {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	collect := sync.OnceFunc(func() { debug.SetGCPercent(defaultGCPercent) })
	for range time.Tick(watchInterval) {
		metrics.Read(memory)
		held := memory[0].Value.Uint64() - memory[1].Value.Uint64()
		if held > limits.Memory {
			syscall.Exit(exitMemory)
		}
		if held > limits.Memory/uncollectedShare {
			collect()
		}
		if time.Duration(cpuTime()-stepStart.Load()) > limits.CPU {
			syscall.Exit(exitCPU)
		}
	}
}

// cpuTime returns the nanoseconds of processor time that this process has used.
func cpuTime() int64 {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // fails only on bad arguments
	return used.Utime.Nano() + used.Stime.Nano()
}
