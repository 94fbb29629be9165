package command_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/atoll/atoll/config/command"
)

func shell(script string, args ...string) command.Command {
	return command.Command{Args: append([]string{"sh", "-c", script}, args...), Stdin: "in", Timeout: time.Minute, MaxOutput: 10}
}

func TestOutputEndsWithTheProgramsOutcome(t *testing.T) {
	slow := shell("sleep 600")
	slow.Timeout = 20 * time.Millisecond
	for name, tt := range map[string]struct {
		command             command.Command
		output, err, stderr string
	}{
		"success":       {shell("cat; echo noise >&2"), "in", "", ""},
		"at the limit":  {shell("printf 0123456789"), "0123456789", "", ""},
		"failure":       {shell("printf half; echo why >&2; exit 2"), "half", "ended with exit status 2", "why\n"},
		"endless":       {shell("yes 0123456789"), "", "printed more than the limit of 10 B", ""},
		"a long stderr": {shell("echo why >&2; head -c 200000 /dev/zero >&2; exit 1"), "", "ended with exit status 1", "why\n"},
		"slow":          {slow, "", "did not finish within 20ms", ""},
		"missing":       {command.Command{Args: []string{filepath.Join(t.TempDir(), "x")}, Timeout: time.Minute}, "", "did not start", ""},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := tt.command.Output(t.Context())
			if string(output) != tt.output || (err == nil) != (tt.err == "") {
				t.Fatalf("got %q, %v", output, err)
			}
			if failed, _ := errors.AsType[*command.Error](err); err != nil && (!strings.HasPrefix(err.Error(), tt.err) || failed.Stderr != tt.stderr) {
				t.Errorf("got %v with stderr %q", err, failed.Stderr)
			}
		})
	}
}

func TestCloseStopsTheProgramsChildren(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	stdout, err := shell(`sleep 600 >"$0" & wait`, fifo).Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	child, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	stdout.Close()
	// The pipe ends only when the child that holds it is gone.
	if _, err := io.ReadAll(child); err != nil {
		t.Error(err)
	}
}
