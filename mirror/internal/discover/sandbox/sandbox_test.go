package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var testJob = New("sandbox-test", perform)

func init() { testJob.Serve() }

var calls int

func perform(task string, nextStep func()) (string, error) {
	switch verb, argument, _ := strings.Cut(task, " "); verb {
	case "refuse":
		return "", errors.New(argument)
	case "panic":
		panic(argument)
	case "environment":
		return strings.Join(slices.Sorted(slices.Values(os.Environ())), " "), nil
	case "dial":
		_, err := net.Dial("tcp", argument)
		return "", err
	case "open":
		_, err := os.Open(argument)
		return "", err
	case "spin":
		spin(time.Hour)
	case "steps":
		for range 8 {
			nextStep()
			spin(50 * time.Millisecond)
		}
	case "wait":
		time.Sleep(time.Hour)
	case "hoard":
		var hoard []string
		for {
			hoard = append(hoard, strings.Repeat("x", 1<<20+len(hoard)))
		}
	case "grab":
		return strings.Repeat("x", 1<<40), nil
	case "fill":
		return strings.Repeat("x", 4<<30), nil
	case "recurse":
		return fmt.Sprint(recurse(0)), nil
	case "count":
		calls++
		return fmt.Sprint(calls), nil
	case "pid":
		return fmt.Sprint(os.Getpid()), nil
	case "flood":
		return strings.Repeat("x", 1<<20), nil
	}
	return task, nil
}

func spin(d time.Duration) {
	for end := cpuTime() + int64(d); cpuTime() < end; {
		runtime.Gosched()
	}
}

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func roomy() Limits {
	return Limits{CPU: time.Minute, Wall: time.Minute, Memory: 64 << 20, Stack: 1 << 20, Output: 1 << 10}
}

func TestRunReturnsTheChildsAnswer(t *testing.T) {
	if got, err := testJob.Run(t.Context(), "", roomy(), "hello"); got != "hello" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRunSaysWhyTheChildFailed(t *testing.T) {
	tests := []struct {
		task      string
		cpu, wall time.Duration
		want      string
	}{
		{"refuse not today", time.Minute, time.Minute, "not today"},
		{"panic oops", time.Minute, time.Minute, "the sandbox-test process crashed (exit status 2): panic: oops"},
		{"spin", 100 * time.Millisecond, time.Minute, "met the processor time limit of 100ms"},
		{"wait", time.Minute, 100 * time.Millisecond, "met the time limit of 100ms"},
		{"hoard", time.Minute, time.Minute, "met the memory limit of 64 MiB"},
		{"grab", time.Minute, time.Minute, "met the memory limit of 64 MiB"},
		{"fill", time.Minute, time.Minute, "met the memory limit of 64 MiB"},
		{"recurse", time.Minute, time.Minute, "met the recursion limit of 1.0 MiB of stack"},
		{"flood", time.Minute, time.Minute, "met the output limit of 1.0 KiB"},
	}
	for _, tt := range tests {
		t.Run(tt.task, func(t *testing.T) {
			limits := roomy()
			limits.CPU, limits.Wall = tt.cpu, tt.wall
			if _, err := testJob.Run(t.Context(), "", limits, tt.task); err == nil || err.Error() != tt.want {
				t.Errorf("got %v, want %s", err, tt.want)
			}
		})
	}
}

func TestEachStepHasItsOwnProcessorTime(t *testing.T) {
	limits := roomy()
	limits.CPU = 250 * time.Millisecond
	if _, err := testJob.Run(t.Context(), "", limits, "steps"); err != nil {
		t.Error(err)
	}
}

func TestGuardStopsAProcessThatHoldsTooMuch(t *testing.T) {
	timed, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ctx, stop := context.WithCancelCause(timed)
	guard(ctx, os.Getpid(), 1<<20, stop)
	if got := context.Cause(ctx); !errors.Is(got, errResident) {
		t.Errorf("got %v, want %v", got, errResident)
	}
}

func TestChildInheritsNoEnvironment(t *testing.T) {
	t.Setenv("REGISTRY_PASSWORD", "hunter2")
	got, err := testJob.Run(t.Context(), "", roomy(), "environment")
	if want := "ATOLL_SANDBOX=sandbox-test GOGC=off GOMAXPROCS=3"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestChildOpensNoSocketOrFile(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for _, task := range []string{"dial " + listener.Addr().String(), "open " + t.TempDir()} {
		if _, err := testJob.Run(t.Context(), "", roomy(), task); err == nil || !strings.Contains(err.Error(), "too many open files") {
			t.Errorf("%s: got %v, want a refusal", task, err)
		}
	}
}

func TestChildEndsWhenItsParentsPipeCloses(t *testing.T) {
	path, err := executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), path)
	cmd.Env = []string{marker + "=" + testJob.name}
	cmd.Stdin = strings.NewReader(`{"In": "spin", "Limits": {"CPU": 60000000000, "Memory": 1000000000, "Stack": 1000000}}`)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitOrphan {
		t.Errorf("got %v, want exit status %d", err, exitOrphan)
	}
}

func TestCancellingEndsTheChild(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := testJob.Run(ctx, "", roomy(), "wait"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestRunWaitsWhileGOMAXPROCSChildrenRun(t *testing.T) {
	job := New(testJob.name, perform)
	for range runtime.GOMAXPROCS(0) {
		job.turns.TryAcquire(1)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := job.Run(ctx, "", roomy(), "hello"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no turn free: got %v, want the context's error", err)
	}
	job.turns.Release(1)
	for range 2 {
		if _, err := job.Run(t.Context(), "", roomy(), "hello"); err != nil {
			t.Errorf("with a turn free: %v", err)
		}
	}
}

func TestOnlyTheCallsOfAnExpectedSeriesShareAChild(t *testing.T) {
	job := New(testJob.name, perform)
	run := func(series, task string) string {
		got, err := job.Run(t.Context(), series, roomy(), task)
		if err != nil {
			return "error"
		}
		return got
	}
	done := job.Expect("a")
	var got []string
	for _, call := range []string{"a count", "a count", "b count", "b count", "a count", "a refuse it", "a count", "a flood", "a count"} {
		series, task, _ := strings.Cut(call, " ")
		got = append(got, run(series, task))
	}
	if want := "1 2 1 1 1 error 1 error 1"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}

	pid := func() int {
		number, err := strconv.Atoi(run("a", "pid"))
		if err != nil {
			t.Fatal(err)
		}
		return number
	}
	if err := syscall.Kill(pid(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	last := pid() // of a new child
	done()
	if err := syscall.Kill(last, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("after the series, a signal to its child gave %v", err)
	}
}
