// Package harness runs the built atoll binary, and real clients, for tests.
//
// Every program gets a home folder of its own and a proxy that refuses, so no test reads
// the developer's logins or reaches past loopback.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// commandTime ends a program that hangs, well before the test's own timeout would.
const commandTime = 3 * time.Minute

// tool is a program that a module of the repository pins.
type tool struct {
	module, pkg string

	// env and flags are added to those of go build.
	env, flags []string
}

// containerdTags leave out what no test uses, and takes time to build.
const containerdTags = "-tags=no_btrfs,no_devmapper,no_zfs,no_tracing,no_rdt,nri_no_wasm,no_dynamic_plugins"

var tools = map[string]tool{
	"helm3":       {module: "e2e/tools", pkg: "helm.sh/helm/v3/cmd/helm"},
	"helm4":       {module: "e2e/tools", pkg: "helm.sh/helm/v4/cmd/helm"},
	"crane":       {module: "e2e/tools", pkg: "github.com/google/go-containerregistry/cmd/crane"},
	"registry":    {module: "e2e/tools", pkg: "github.com/distribution/distribution/v3/cmd/registry"},
	"conformance": {module: "e2e/tools", pkg: "github.com/opencontainers/distribution-spec/conformance"},
	"nerdctl":     {module: "e2e/cluster/tools", pkg: "github.com/containerd/nerdctl/v2/cmd/nerdctl"},
	"kind":        {module: "e2e/cluster/tools", pkg: "sigs.k8s.io/kind"},

	"crictl":                  {module: "e2e/cluster/tools", pkg: "sigs.k8s.io/cri-tools/cmd/crictl"},
	"containerd2":             {module: "e2e/cluster/tools", pkg: "github.com/containerd/containerd/v2/cmd/containerd", flags: []string{containerdTags}},
	"containerd-shim-runc-v2": {module: "e2e/cluster/tools", pkg: "github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2", flags: []string{containerdTags}},

	"source-controller":    largeTool("e2e/cluster/tools/flux", "github.com/fluxcd/source-controller"),
	"helm-controller":      largeTool("e2e/cluster/tools/flux", "github.com/fluxcd/helm-controller"),
	"kustomize-controller": largeTool("e2e/cluster/tools/flux", "github.com/fluxcd/kustomize-controller"),
	"argocd":               largeTool("e2e/cluster/tools/argocd", "."),
}

// largeTool is a tool that needs a newer Go than Atoll does, and takes minutes to build. It is
// not optimized, which is quicker. All are built alike, so that they share their packages in Go's cache.
func largeTool(module, pkg string) tool {
	return tool{
		module: module,
		pkg:    pkg,
		env:    []string{"GOTOOLCHAIN=go1.27.3", "CGO_ENABLED=0"},
		flags:  []string{"-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"},
	}
}

// Prebuilt names the variable that tells a test that its parent has built the programs.
const Prebuilt = "ATOLL_E2E_PREBUILT"

// racingAtoll is the daemon of a test that has the race detector. Other commands go without
// it, since there are hundreds, and the daemon does the same work.
const racingAtoll = "atoll-race"

var builds sync.Map // name → func() (string, error)

// Root returns the folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Program returns the path of atoll or of a pinned tool, built if need be, or of any
// other program on PATH. A missing one fails the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(name string) (string, error) {
	out := filepath.Join(Root(), "bin", "test", name)
	pinned := tools[name]
	var args []string
	switch {
	case name == racingAtoll:
		args = []string{"-C", Root(), "build", "-race", "-o", out, "./cmd/atoll"}
	case name == "atoll":
		args = []string{"-C", Root(), "build", "-o", out, "./cmd/atoll"}
	case name == "operator": // netgo links it statically, for an image with no libc
		args = []string{"-C", Root(), "build", "-tags", "netgo", "-o", out, "./e2e/cluster/operator"}
	case pinned.pkg != "":
		args = slices.Concat([]string{"-C", filepath.Join(Root(), pinned.module), "build", "-o", out}, pinned.flags, []string{pinned.pkg})
	default:
		return exec.LookPath(name)
	}
	if os.Getenv(Prebuilt) != "" {
		return out, nil
	}
	// Another package's tests may be building it too, or running what they built.
	lock := flock.New(out + ".lock")
	if err := cmp.Or(os.MkdirAll(filepath.Dir(out), 0o755), lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), pinned.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return out, nil
}

// racing reports whether the test was built with the race detector.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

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
	cmd.Dir, cmd.WaitDelay = c.Dir, time.Second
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
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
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
