//go:build cluster

package cluster

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// notedCode returns the code of the note that holds part, among those that a setup command prints.
func notedCode(t *testing.T, a *Atoll, setup []string, part string) string {
	t.Helper()
	printed := Decode[struct{ Notes []struct{ Code string } }](t, a.Run(append(setup, "--json")...))
	for _, note := range printed.Notes {
		if strings.Contains(note.Code, part) {
			return note.Code + "\n"
		}
	}
	t.Fatalf("no note has %s: %+v", part, printed.Notes)
	return ""
}

// criConfig is for containerd 2 in a world. It pulls by the transfer service, and takes its pause image from host.
func criConfig(host string) string {
	return `version = 3
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.nri.v1.nri"]
disable = true
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
[plugins."io.containerd.transfer.v1.local"]
unpack_config = [{platform = "linux", snapshotter = "native"}]
[plugins."io.containerd.cri.v1.images"]
snapshotter = "native"
pinned_images.sandbox = "` + host + `/pause:1"
`
}

func TestContainerd2NeedsOnlyWhatSetupWritesAndPrints(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		overlay(t, "/opt", "/etc") // containerd makes folders there
		pause := busyboxArchive(t, "pause:1", "sleep inf")
		eachStocked(t, func(t *testing.T, a stocked) {
			NewClient(t, "crane").Run("push", pause, a.Host+"/pause:1")
			setup := []string{"setup", "containerd", "--dir", filepath.Join(t.TempDir(), "certs.d")}
			local := startCRI(t, kindsConfig+notedCode(t, a.Atoll, setup, "grpc.v1.cri"))
			transfer := startCRI(t, criConfig(a.host)+notedCode(t, a.Atoll, setup, "cri.v1.images"))
			for _, crictl := range []*Client{local, transfer} {
				for _, name := range a.names() {
					crictl.Run("pull", name)
				}
				Contains(t, crictl.Run("inspecti", a.names()[0]), "docker.io/library/app@"+a.app.Digest().String())
			}

			const onNodesNetwork = `{"metadata": {"name": "pod", "uid": "pod", "namespace": "default"}, "linux": {"security_context": {"namespace_options": {"network": 2}}}}`
			t.Cleanup(func() { transfer.Try("rmp", "--all", "--force") }) // its cgroup would outlast the world
			transfer.Run("runp", transfer.Write("pod.json", []byte(onNodesNetwork)))
			Contains(t, transfer.Run("images"), a.host+"/pause")
		})
	}, criTools...)
}
