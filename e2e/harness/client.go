package harness

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// commandTime ends a program that hangs, before the test's own timeout would. One of them compiles Atoll on a busy machine.
const commandTime = 10 * time.Minute

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Output returns all that the program printed.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Client runs one program, always in the same home folder.
type Client struct {
	// Dir is the working and home folder.
	Dir string

	// Env is added to the environment.
	Env []string

	t    testing.TB
	path string
}

// NewClient returns a client for a [Program].
func NewClient(t testing.TB, name string) *Client {
	t.Helper()
	return &Client{Dir: t.TempDir(), t: t, path: Program(t, name)}
}

// Use makes the client run another file, such as an older build of its program.
func (c *Client) Use(path string) { c.path = path }

// EachHelm runs test with Helm 3 and with Helm 4, one after the other.
func EachHelm(t *testing.T, test func(t *testing.T, helm *Client)) {
	t.Helper()
	for _, name := range []string{"helm3", "helm4"} {
		t.Run(name, func(t *testing.T) { test(t, NewClient(t, name)) })
	}
}

// Command returns the program, ready to start.
func (c *Client) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.path, args...)
	cmd.Dir = c.Dir
	cmd.WaitDelay = time.Second
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + c.Dir, "TMPDIR=" + os.TempDir(),
		"HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", "OTEL_TRACES_EXPORTER=none",
	}, c.Env...)
	return cmd
}

// Try runs the program, and returns how it ended.
func (c *Client) Try(args ...string) Result {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandTime)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.Command(ctx, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) || ctx.Err() != nil || strings.Contains(stderr.String(), "DATA RACE") {
		c.t.Errorf("%s: %v\n%s", cmd, errors.Join(err, ctx.Err()), &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Exit runs the program, which must end with code and print each of want.
func (c *Client) Exit(code int, args []string, want ...string) Result {
	c.t.Helper()
	result := c.Try(args...)
	if result.Code != code {
		c.t.Fatalf("%s %s: exit code %d, want %d\n%s", filepath.Base(c.path), strings.Join(args, " "), result.Code, code, result.Output())
	}
	Contains(c.t, result.Output(), want...)
	return result
}

// Run runs the program, which must succeed, and returns its stdout.
func (c *Client) Run(args ...string) string {
	c.t.Helper()
	return c.Exit(0, args).Stdout
}

// Write puts a file in the client's folder, and returns its path.
func (c *Client) Write(name string, content []byte) string {
	c.t.Helper()
	path := filepath.Join(c.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		c.t.Fatal(err)
	}
	return path
}

// Read returns a file of the client's folder.
func (c *Client) Read(name string) []byte {
	c.t.Helper()
	content, err := os.ReadFile(filepath.Join(c.Dir, name))
	if err != nil {
		c.t.Fatal(err)
	}
	return content
}
