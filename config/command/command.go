// Package command runs other people's programs, with a bound on their time and output.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// maxStderr is how much of a program's stderr is kept.
	maxStderr = 64 << 10

	// stderrGrace is how long a program's children may keep its stderr open.
	stderrGrace = time.Second
)

// ErrTimeout is the cause of an [Error] when the program took too long.
var ErrTimeout = errors.New("did not finish")

// Command is a program to run.
type Command struct {
	Args      []string // the program and its arguments
	Dir       string   // "" for this process's own
	Env       []string // nil for this process's own
	Stdin     string
	Timeout   time.Duration
	MaxOutput int64
}

// Error says how a program failed. Its message is a predicate, such as "ended with
// exit status 1", and leaves out Stderr, which may hold secrets.
type Error struct {
	Cause  error
	Stderr string
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// Output runs the program and returns its stdout, even if it fails.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	stdout, err := c.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	return io.ReadAll(stdout)
}

// Start runs the program and returns its stdout, which ends with io.EOF only if the
// program succeeds, and otherwise with an [*Error]. Close stops the program.
func (c Command) Start(ctx context.Context) (io.ReadCloser, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%w within %s", ErrTimeout, c.Timeout))
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	p := &process{ctx: ctx, cancel: cancel, limit: c.MaxOutput, wait: sync.OnceValue(cmd.Wait)}
	cmd.Dir = c.Dir
	cmd.Env = c.Env
	cmd.Stdin = strings.NewReader(c.Stdin)
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = stderrGrace
	// Most of these programs are scripts, whose children must stop with them.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, &Error{Cause: fmt.Errorf("did not start (%w)", err)}
	}
	p.stdout = stdout
	// A child that has left the process group would hold the pipe open.
	context.AfterFunc(ctx, func() { stdout.Close() })
	return p, nil
}

type process struct {
	ctx    context.Context
	cancel context.CancelFunc
	wait   func() error
	stdout io.Reader
	stderr head
	read   int64
	limit  int64
	err    error
}

func (p *process) Read(b []byte) (int, error) {
	if p.err != nil {
		return 0, p.err
	}
	n, err := p.stdout.Read(b)
	p.read += int64(n)
	if p.read > p.limit {
		p.Close()
		p.err = &Error{Cause: fmt.Errorf("printed more than the limit of %s", humanize.IBytes(uint64(p.limit)))}
		return 0, p.err
	}
	if err != nil {
		p.err = p.outcome(err)
	}
	return n, p.err
}

// outcome waits for the program once reading its output has ended with readErr.
func (p *process) outcome(readErr error) error {
	err := p.wait()
	succeeded := err == nil || errors.Is(err, exec.ErrWaitDelay)
	switch {
	case succeeded && errors.Is(readErr, io.EOF):
		return io.EOF
	case p.ctx.Err() != nil:
		err = context.Cause(p.ctx)
	case succeeded:
		err = fmt.Errorf("could not be read (%w)", readErr)
	default:
		err = fmt.Errorf("ended with %w", err)
	}
	return &Error{Cause: err, Stderr: p.stderr.String()}
}

func (p *process) Close() error {
	p.cancel()
	_ = p.wait() // Read reports the outcome to those who want it.
	return nil
}

// head keeps the start of what is written to it.
type head struct {
	kept []byte
}

func (h *head) Write(b []byte) (int, error) {
	h.kept = append(h.kept, b[:min(len(b), maxStderr-len(h.kept))]...)
	return len(b), nil
}

// String leaves out a line that was cut, since half a secret cannot be recognised.
func (h *head) String() string {
	if len(h.kept) == maxStderr {
		return string(h.kept[:bytes.LastIndexByte(h.kept, '\n')+1])
	}
	return string(h.kept)
}
