//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// containerd is a running containerd with an empty store, and ctr to talk to it.
type containerd struct{ ctr *Client }

func startContainerd(t *testing.T) containerd {
	t.Helper()
	daemon, c := NewClient(t, "containerd"), containerd{NewClient(t, "ctr")}
	socket := filepath.Join("/run", filepath.Base(daemon.Dir), "containerd.sock")
	config := daemon.Write("config.toml", fmt.Appendf(nil, `
version = 2
root = %q
state = %q
disabled_plugins = ["io.containerd.grpc.v1.cri"]
[grpc]
address = %q
`, filepath.Join(daemon.Dir, "root"), filepath.Dir(socket), socket))
	daemon.Background("--config", config)
	c.ctr.Env = []string{"CONTAINERD_ADDRESS=" + socket}
	Eventually(t, "containerd", func() bool { return c.ctr.Try("--connect-timeout", "1s", "version").Code == 0 })
	return c
}

// mirror leads a registry's name to Atoll, as a node's hosts.toml does.
func (c containerd) mirror(registry string, a *Atoll) {
	c.ctr.Write(filepath.Join("hosts", registry, "hosts.toml"), fmt.Appendf(nil, "[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", a.URL("")))
}

// pull fetches and unpacks an image.
func (c containerd) pull(args ...string) Result {
	return c.ctr.Try(slices.Concat([]string{"images", "pull", "--snapshotter", "native", "--hosts-dir", "hosts"}, args)...)
}

// criTools are the pinned programs that startCRI needs.
var criTools = []string{"containerd2", "containerd-shim-runc-v2", "crictl"}

// startCRI runs containerd 2 with this config and an empty store, and returns crictl for it. env is the daemon's.
func startCRI(t *testing.T, config string, env ...string) *Client {
	t.Helper()
	daemon, crictl := NewClient(t, "containerd2"), NewClient(t, "crictl")
	ownShimFirst := "PATH=" + filepath.Dir(Program(t, "containerd-shim-runc-v2")) + ":" + os.Getenv("PATH")
	daemon.Env = append([]string{noProxy, ownShimFirst}, env...)
	state, err := os.MkdirTemp("/run", "cri") //nolint:usetesting // a socket needs a short path, and mounts must go with the world
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(state, "containerd.sock")
	daemon.Background("--config", daemon.Write("config.toml", []byte(config)), "--address", socket, "--state", state, "--root", filepath.Join(state, "root"))
	crictl.Env = []string{"CONTAINER_RUNTIME_ENDPOINT=unix://" + socket, "CRI_CONFIG_FILE=" + crictl.Write("crictl.yaml", []byte("timeout: 60"))}
	Eventually(t, "containerd 2", func() bool { return crictl.Try("--timeout", "1s", "imagefsinfo").Code == 0 })
	return crictl
}

// startDocker runs dockerd with an empty store, and returns its client. env is the daemon's.
func startDocker(t *testing.T, env ...string) *Client {
	t.Helper()
	daemon, docker := NewClient(t, "dockerd"), NewClient(t, "docker")
	daemon.Env = append([]string{noProxy}, env...)
	run := filepath.Join("/run", filepath.Base(daemon.Dir))
	host := "unix://" + run + ".sock"
	process := daemon.Background(
		"--host", host, "--data-root", filepath.Join(daemon.Dir, "root"), "--exec-root", run, "--pidfile", run+".pid",
		"--storage-driver", "vfs", "--bridge", "none", "--iptables=false", "--host-gateway-ip", nodeIP,
	)
	t.Cleanup(func() { process.Signal(syscall.SIGTERM) }) // it has mounts to undo
	docker.Env = []string{"DOCKER_HOST=" + host}
	Eventually(t, "dockerd", func() bool { return docker.Try("version").Code == 0 })
	return docker
}
