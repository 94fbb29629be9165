package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/gofrs/flock"
)

// racingAtoll is the daemon of a test that has the race detector. Other commands go without
// it, since there are hundreds, and the daemon does the same work.
const racingAtoll = "atoll-race"

// noPlugins is the tag that the Makefile gives the race detector's builds, and explains.
const noPlugins = "kustomize_disable_go_plugin_support"

// root is found before any test changes the working folder. With -trimpath, no source file knows its place.
var root = findRoot()

// Root returns the folder of the repository.
func Root() string { return root }

func findRoot() string {
	dir, _ := os.Getwd() // if that fails, so does every use of the root
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Go returns the go command for the repository. It has cgo off, as a release has. With -trimpath
// too, what it compiles is in Go's cache once, for Atoll, the tools and the Makefile alike.
func Go(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = Root()
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	return cmd
}

func build(name string) (string, error) {
	out := filepath.Join(Root(), "bin", "test", name)
	write := builder(name)
	if write == nil {
		return exec.LookPath(name)
	}
	if os.Getenv(Prebuilt) != "" {
		return out, nil
	}
	// Two builds at once, even by the tests of two packages, would both compile what they share.
	lock := flock.New(filepath.Join(filepath.Dir(out), "lock"))
	if err := cmp.Or(os.MkdirAll(filepath.Dir(out), 0o755), lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close()
	if err := write(out); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return out, nil
}

// builder returns what writes a program to a file, or nil if the repository neither holds nor pins it.
func builder(name string) func(out string) error {
	switch name {
	case "atoll":
		return static("./cmd/atoll")
	case "operator":
		return static("./e2e/cluster/operator")
	case racingAtoll:
		return buildRacingAtoll
	}
	if pinned, ok := tools[name]; ok {
		return pinned.build
	}
	return nil
}

func static(pkg string) func(out string) error {
	return func(out string) error { return run(Go("build", "-trimpath", "-ldflags=-s", "-o", out, pkg)) }
}

func buildRacingAtoll(out string) error {
	cmd := Go("build", "-race", "-tags", noPlugins, "-ldflags=-s", "-o", out, "./cmd/atoll")
	cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	return run(cmd)
}

// build copies the tool out of Go's cache, where go run keeps what it links, and go build does not.
func (t tool) build(out string) error {
	// Another package's tests may be running the old file.
	fresh := out + ".new"
	cmd := Go(slices.Concat([]string{"-C", t.module, "run", "-exec=cp", "-trimpath"}, t.flags, []string{t.pkg, fresh})...)
	cmd.Env = append(cmd.Env, t.env...)
	if err := run(cmd); err != nil {
		return err
	}
	return os.Rename(fresh, out)
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// racing reports whether the test was built with the race detector.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
