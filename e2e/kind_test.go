package e2e

import (
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// The rest of setup kind needs Docker, and is in e2e/cluster.

func TestSetupKindRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	a := New(t)
	a.Env = []string{"PATH=" + t.TempDir()}
	for args, want := range map[string]string{
		"dev":                   "name the cluster with --name",
		"--port 0":              "from 1 to 65535",
		"--port 65536":          "from 1 to 65535",
		"--image Atoll:":        "is not an image's name",
		"--container localhost": "could not reach",
		"--container My.Atoll":  "could not reach",
		"--remove --port 5001":  "takes no --port",
		"--config missing.yaml": "does not exist",
	} {
		a.Exit(2, Args("setup kind "+args), want)
	}
	a.Exit(1, Args("setup kind"), "there is no docker command on PATH; install Docker")
	a.Exit(1, Args("setup kind --remove --config missing.yaml"), "there is no docker command")
}

func TestTheConfigForComposeLoads(t *testing.T) {
	t.Parallel()
	a := New(t)
	a.Env = []string{"ATOLL_DATA=" + a.Data()}
	a.Exit(0, []string{"status", "--config", filepath.Join(Root(), "deploy", "compose", "atoll.yaml")}, a.Data())
}
