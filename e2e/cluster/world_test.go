//go:build cluster

package cluster

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/harness"
)

const insideWorld = "ATOLL_E2E_WORLD"

// inWorld runs test in new network, mount and process namespaces, by starting the test
// binary again there. Call it first, from a top-level test. tools are the pinned programs
// that it needs besides the usual ones.
func inWorld(t *testing.T, test func(t *testing.T), tools ...string) {
	t.Helper()
	if os.Getenv(insideWorld) != "" {
		test(t)
		return
	}
	t.Parallel()
	wait := startWorld(t, tools)
	wait()
}

// inWorldAtOnce is [inWorld] for a long test that mostly waits. It takes no turn, so it does not end up running last and alone.
func inWorldAtOnce(t *testing.T, test func(t *testing.T), tools ...string) {
	t.Helper()
	if os.Getenv(insideWorld) != "" {
		test(t)
		return
	}
	wait := startWorld(t, tools)
	t.Parallel()
	wait()
}

func startWorld(t *testing.T, tools []string) (wait func()) {
	t.Helper()
	// There is no network inside to build with.
	for _, program := range append(tools, "atoll", "helm3", "helm4", "crane", "registry") {
		harness.Program(t, program)
	}
	const furnish = `ip link set lo up && mount -t tmpfs run /run && mount --make-rshared / && "$@"`
	cmd := exec.CommandContext(t.Context(), harness.Program(t, "unshare"), "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
		"sh", "-c", furnish, "sh", os.Args[0], "-test.run=^"+regexp.QuoteMeta(t.Name())+"$"+subtestPattern(), "-test.timeout=15m", "-test.v")
	cmd.Env = append(os.Environ(), insideWorld+"=1", harness.Prebuilt+"=1")
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() {
		t.Helper()
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &output)
		}
		harness.Contains(t, output.String(), "--- PASS: "+t.Name())
		t.Log(&output)
	}
}

// subtestPattern returns the part of -run that picks subtests, with its slash.
func subtestPattern() string {
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	return strings.TrimSuffix("/"+subtests, "/")
}

// useEmptyDisk puts new temporary folders in the world's own /run, since the pages warn of a disk
// that is nearly full. Call it before the first TempDir of the test that needs it.
func useEmptyDisk(t *testing.T) { t.Setenv("TMPDIR", "/run") }
