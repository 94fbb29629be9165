//go:build cluster

package cluster

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	. "github.com/atoll/atoll/e2e/harness"
)

func TestTabCompletesInBashAndDoesNoWork(t *testing.T) { inWorld(t, tabCompletesInBash) }

func tabCompletesInBash(t *testing.T) {
	bash := NewClient(t, "bash")
	bash.Write("my site.txt", nil)
	// Ctrl-T prints the line as Tab has left it, and clears it.
	bash.Write("rc", fmt.Appendf(nil, `atoll() { %q "$@"; }
eval "$(atoll completion bash)"
bind -x '"\C-t": printf "\nline=%%s|\n" "$READLINE_LINE"; READLINE_LINE='
echo line=ready
`, Program(t, "atoll")))
	shell := bash.Command(t.Context(), "--noprofile", "--rcfile", "rc", "-i")
	terminal, err := pty.Start(shell)
	if err != nil {
		t.Fatal(err)
	}
	defer shell.Wait() //nolint:errcheck // it ends by the hangup
	defer terminal.Close()
	screen := bufio.NewScanner(terminal)
	nextLine := func() string {
		for screen.Scan() {
			if line, ok := strings.CutPrefix(screen.Text(), "line="); ok {
				return line
			}
		}
		t.Fatalf("bash has ended: %v", screen.Err())
		return ""
	}
	nextLine()

	for typed, want := range map[string]string{
		"inv":                          "inventory ",
		"setup cont":                   "setup containerd ",
		`-c "my site.txt" sy`:          `-c "my site.txt" sync `,
		"doctor http://a:5000 --j":     "doctor http://a:5000 --json ",
		"--address http://a:1 setup f": "--address http://a:1 setup flux ",
		"serve --log-level=d":          "serve --log-level=debug ",
		"export a.tar --for my":        `export a.tar --for my\ site.txt `,
		"export a.tar --for=my":        `export a.tar --for=my\ site.txt `,
		"import -- my":                 `import -- my\ site.txt `,
		"sync my":                      "sync my",
		"gc -- ":                       "gc -- ",
	} {
		fmt.Fprintf(terminal, "atoll %s\t\x14", typed)
		if got := nextLine(); got != "atoll "+want+"|" {
			t.Errorf("Tab after %q gave %q, want %q", typed, got, want)
		}
	}
	if _, err := os.Stat(filepath.Join(bash.Dir, "atoll-data")); err == nil {
		t.Error("Tab ran a command")
	}
}
