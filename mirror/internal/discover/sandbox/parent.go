package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// maxStderr is enough to hold the first lines of a runtime crash.
const maxStderr = 4 << 10

// residentSlack is what a child may hold beyond its limit before the parent steps in.
// It covers the binary itself, and the race detector's shadow memory.
const residentSlack = 512 << 20

var errResident = errors.New("too much resident memory")

func spawn(ctx context.Context, name string, limits Limits, input []byte) ([]byte, error) {
	timed, cancel := context.WithTimeout(ctx, limits.Wall)
	defer cancel()
	stdout, stderr := &head{max: limits.Output}, &head{max: maxStderr}
	err := execute(timed, name, limits, input, stdout, stderr)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case stdout.cut:
		return nil, &LimitError{"output", humanize.IBytes(limits.Output)}
	case err == nil:
		return stdout.kept.Bytes(), nil
	case errors.Is(err, errResident):
		return nil, &LimitError{"memory", humanize.IBytes(limits.Memory)}
	case timed.Err() != nil:
		return nil, &LimitError{"time", limits.Wall.String()}
	}
	return nil, explain(name, limits, err, stderr.kept.String())
}

func execute(ctx context.Context, name string, limits Limits, input []byte, stdout, stderr io.Writer) error {
	path, err := executable()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := exec.CommandContext(ctx, path)
	cmd.Args = []string{name}
	// One processor each for the work, the collector and the watchdog, which turns the collector on.
	cmd.Env = []string{marker + "=" + name, "GOMAXPROCS=3", "GOGC=off"}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// Ctrl-C then reaches only the parent, and shows as a cancellation, not a crash.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The pipe stays open until Wait returns: the child takes its end for the parent's.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go guard(ctx, cmd.Process.Pid, limits.Memory+residentSlack, stop)
	_, _ = stdin.Write(input) // fails only if the child has ended, and Wait says why
	if err = cmd.Wait(); errors.Is(context.Cause(ctx), errResident) {
		return errResident
	}
	return err
}

// guard backs up the child's own watchdog, which stands still whenever the collector
// waits for a long copy that it cannot interrupt.
func guard(ctx context.Context, pid int, limit uint64, stop context.CancelCauseFunc) {
	for tick := time.Tick(guardInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if resident(pid) > limit {
				stop(errResident)
			}
		}
	}
}

// explain says why a child ended without an answer.
func explain(name string, limits Limits, err error, stderr string) error {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return fmt.Errorf("the %s process did not start: %w", name, err)
	}
	switch code := exit.ExitCode(); {
	case code == exitCPU:
		return &LimitError{"processor time", limits.CPU.String()}
	case code == exitMemory, strings.Contains(stderr, "out of memory"),
		strings.Contains(stderr, "too many address space collisions"): // the race detector's words for it
		return &LimitError{"memory", humanize.IBytes(limits.Memory)}
	case strings.Contains(stderr, "goroutine stack exceeds"):
		return &LimitError{"recursion", humanize.IBytes(limits.Stack) + " of stack"}
	case code < 0:
		return fmt.Errorf("the %s process was stopped (%w); check that %s of memory is free", name, err, humanize.IBytes(limits.Memory))
	}
	first, _, _ := strings.Cut(stderr, "\n")
	return fmt.Errorf("the %s process crashed (%w): %s", name, err, first)
}

// head keeps the first max bytes that are written to it.
type head struct {
	max  uint64
	kept bytes.Buffer
	cut  bool
}

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), int(h.max)-h.kept.Len())
	h.kept.Write(p[:n])
	h.cut = h.cut || n < len(p)
	return len(p), nil
}
