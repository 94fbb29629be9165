package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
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

// child is a process that answers one call after another.
type child struct {
	job, series string
	limits      Limits

	cmd    *exec.Cmd
	stdin  io.Writer
	stdout io.Reader
	stderr *firstBytes
	kill   context.CancelCauseFunc
	// whyKilled returns the first cause that kill was given.
	whyKilled func() error
}

func start(job, series string, limits Limits) (*child, error) {
	life, kill := context.WithCancelCause(context.Background())
	c := &child{job: job, series: series, limits: limits, stderr: &firstBytes{max: maxStderr}, kill: kill}
	c.whyKilled = func() error { return context.Cause(life) }
	if err := c.execute(life); err != nil {
		kill(nil)
		return nil, fmt.Errorf("the %s process did not start: %w", job, err)
	}
	go guard(life, c.cmd.Process.Pid, limits.Memory+residentSlack, kill)
	return c, nil
}

func (c *child) execute(life context.Context) error {
	path, err := executable()
	if err != nil {
		return err
	}
	c.cmd = exec.CommandContext(life, path)
	c.cmd.Args = []string{c.job}
	// One processor each for the work, the collector and the watchdog, which turns the collector on.
	c.cmd.Env = []string{marker + "=" + c.job, "GOMAXPROCS=3", "GOGC=off"}
	c.cmd.Stderr = c.stderr
	// Ctrl-C then reaches only the parent, and shows as a cancellation, not a crash.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The pipe stays open until Wait returns: the child takes its end for the parent's.
	c.stdin, err = c.cmd.StdinPipe()
	if err != nil {
		return err
	}
	c.stdout, err = c.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	return c.cmd.Start()
}

// call returns the line that the child answers with. After an error the child has ended.
func (c *child) call(ctx context.Context, input []byte) ([]byte, error) {
	timed, cancel := context.WithTimeout(ctx, c.limits.Wall)
	defer cancel()
	stopTimeout := context.AfterFunc(timed, func() { c.kill(nil) })
	_, _ = c.stdin.Write(input) // fails only if the child has ended, and Wait says why
	output, err := bufio.NewReader(io.LimitReader(c.stdout, int64(c.limits.Output))).ReadBytes('\n')
	if err == nil && stopTimeout() {
		return output, nil
	}
	cut := err != nil && uint64(len(output)) == c.limits.Output
	if cut {
		c.kill(nil)
	}
	err = c.cmd.Wait()
	c.kill(nil) // for the guard
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case cut:
		return nil, &LimitError{"output", humanize.IBytes(c.limits.Output)}
	case errors.Is(c.whyKilled(), errResident):
		return nil, &LimitError{"memory", humanize.IBytes(c.limits.Memory)}
	case timed.Err() != nil:
		return nil, &LimitError{"time", c.limits.Wall.String()}
	}
	return nil, explain(c.job, c.limits, err, c.stderr.kept.String())
}

// end stops a child that has answered.
func (c *child) end() {
	c.kill(nil)
	_ = c.cmd.Wait() // it was killed
}

// guard backs up the child's own watchdog, which stands still whenever the collector
// waits for a long copy that it cannot interrupt.
func guard(ctx context.Context, pid int, limit uint64, stop context.CancelCauseFunc) {
	tick := time.Tick(guardInterval)
	for {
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
		return fmt.Errorf("the %s process gave no answer: %w", name, cmp.Or(err, io.ErrUnexpectedEOF))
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

// firstBytes keeps the first max bytes that are written to it.
type firstBytes struct {
	max  uint64
	kept bytes.Buffer
}

func (h *firstBytes) Write(p []byte) (int, error) {
	n := min(len(p), int(h.max)-h.kept.Len())
	h.kept.Write(p[:n])
	return len(p), nil
}
