//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// stocked is an Atoll that is not on loopback, where clients would waive their checks. Its
// port speaks one protocol. It has app:1 of three upstreams, for amd64 alone, and they are gone.
type stocked struct {
	*Atoll
	config   string
	host     string
	app      upstream.Artifact
	loopback string // the host of one upstream
}

func eachStocked(t *testing.T, test func(t *testing.T, a stocked)) {
	t.Helper()
	addNodeIP(t)
	for i, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			up := upstream.Start(t)
			a := stocked{loopback: strings.TrimPrefix(up.URL(), "http://")}
			a.app = up.Push("library/app", "1", upstream.Image{Seed: scheme}.Index("linux/amd64", "linux/s390x"))
			a.config, a.host = onNodeIP(scheme, 5000+i)
			a.config += fmt.Sprintf(`
platforms: [linux/amd64]
onDemand: []
defaultUpstream: docker.io
images: [app:1, git.corp:8443/library/app:1, %[1]s/library/app:1]
upstreams: {docker.io: {url: %[2]q}, "git.corp:8443": {url: %[2]q}, %[1]q: {url: %[2]q}}`, a.loopback, up.URL())
			a.Atoll = New(t, a.config).WriteUsers("dev").Synced()
			up.Stop()
			test(t, a)
		})
	}
}

func (a stocked) names() []string {
	return []string{"docker.io/library/app:1", "git.corp:8443/library/app:1", a.loopback + "/library/app:1", a.host + "/docker.io/library/app:1"}
}

// checkFallThrough has a client ask for an image that Atoll lacks, with a proxy in place of
// the internet. The client must go there, until Atoll is offline and setup has run again.
func (a stocked) checkFallThrough(t *testing.T, client *Client, setup []string, pull ...string) {
	t.Helper()
	var asked atomic.Int32
	internet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer internet.Close()
	client.Env = append(client.Env, "HTTPS_PROXY="+internet.URL, "HTTP_PROXY="+internet.URL)
	for _, offline := range []bool{false, true} {
		a.Reload(a.config, fmt.Sprint("offline: ", offline, " # now"))
		a.Run(setup...)
		if result := client.Try(pull...); result.Code == 0 || (asked.Swap(0) == 0) != offline {
			t.Errorf("with offline: %t, the internet should be asked only if not:\n%s", offline, result.Output())
		}
	}
}

func TestCtrAndNerdctlNeedOnlyWhatSetupWrites(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		NewClient(t, "mount").Run(Args("-t tmpfs lib /var/lib")...) // nerdctl's state
		eachStocked(t, func(t *testing.T, a stocked) {
			node, other, nerdctl := startContainerd(t), startContainerd(t), NewClient(t, "nerdctl")
			node.ctr.Env = append(node.ctr.Env, noProxy)
			nerdctl.Env = append([]string{noProxy, "CONTAINERD_SNAPSHOTTER=native"}, other.ctr.Env...)
			hosts := filepath.Join(node.ctr.Dir, "hosts")
			setup := []string{"setup", "containerd", "--dir", hosts}
			pull := func(name string) {
				t.Helper()
				if result := node.pull("--platform", "linux/amd64", name); result.Code != 0 || strings.Contains(result.Stderr, "hosts.toml") {
					t.Fatal(result.Output())
				}
			}

			node.ctr.Write("hosts/docker.io/hosts.toml", []byte("\uFEFF# ours\r\nserver = \"https://registry-1.docker.io\"\r\n[host]\r\n"))
			a.Run(setup...)
			for _, name := range a.names() {
				pull(name)
				nerdctl.Run("--hosts-dir", hosts, "pull", "--platform", "linux/amd64", name)
			}
			for _, store := range []containerd{node, other} {
				if listed := store.ctr.Run("images", "list"); strings.Count(listed, a.app.Digest().String()) != len(a.names()) {
					t.Errorf("each name should have the upstream's digest:\n%s", listed)
				}
			}
			other.ctr.Run("images", "tag", a.names()[0], a.host+"/team/app:1") // nerdctl tag needs containerd 1.7
			nerdctl.Run("--hosts-dir", hosts, "push", "--platform", "linux/amd64", a.host+"/team/app:1")
			pull(a.host + "/team/app:1")

			a.checkFallThrough(t, node.ctr, setup, Args("images pull --hosts-dir hosts docker.io/library/absent:1")...)
			for _, name := range a.names() {
				pull(name)
			}

			// The login goes where the note says.
			a.Reload(a.config, "offline: true", "auth: {htpasswd: users, anonymous: none}")
			_, note, _ := strings.Cut(a.Run(setup...), "#   [host.")
			const file = "hosts/docker.io/hosts.toml"
			login := strings.NewReplacer("#", "", "Basic BASE64_OF_USER:PASSWORD", strings.TrimPrefix(Basic("dev"), "Authorization: "))
			node.ctr.Write(file, append(node.ctr.Read(file), strings.ReplaceAll("[host."+login.Replace(note), "\n", "\r\n")...))
			a.Exit(0, setup, "Nothing to change")
			pull(a.names()[0])
		})
	}, "nerdctl")
}

func TestSkopeoNeedsOnlyWhatSetupWritesForPodman(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		NewClient(t, "mount").Run(Args("-t tmpfs lib /var/lib")...) // skopeo's cache
		eachStocked(t, func(t *testing.T, a stocked) {
			skopeo := NewClient(t, "skopeo")
			skopeo.Env = []string{noProxy}
			setup := []string{"setup", "podman", "--dir", filepath.Join(skopeo.Dir, ".config", "containers")}
			copyAll := func() {
				for _, name := range a.names() {
					dir := t.TempDir()
					skopeo.Run("--insecure-policy", "--override-arch", "amd64", "copy", "docker://"+name, "dir:"+dir)
				}
			}
			skopeo.Exit(1, []string{"inspect", "--raw", "docker://" + a.names()[3]})
			a.Run(setup...)
			copyAll()
			a.checkFallThrough(t, skopeo, setup, "inspect", "--raw", "docker://absent:1")
			copyAll()
		})
	})
}

func TestDockerPushesPullsAndMirrorsWithWhatSetupWrites(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		etc := NewClient(t, "mount")
		etc.Run(Args("-t tmpfs docker /etc/docker")...)
		etc.Dir = "/etc/docker"
		etc.Write("daemon.json", []byte("\uFEFF{\r\n\t\"labels\": [\"mine=kept\"]\r\n}\r\n"))
		eachStocked(t, func(t *testing.T, a stocked) {
			a.Run("setup", "docker", "--dir", etc.Dir)
			docker := startDocker(t)
			info := docker.Run("info")
			Contains(t, info, "mine=kept")
			if strings.Count(info, nodeIP) != strings.Count(info, a.host) {
				t.Errorf("an earlier address is left:\n%s", info)
			}

			docker.Exit(0, Args("pull --platform linux/amd64 app:1"), a.app.Digest().String())
			name := a.host + "/team/app:1"
			docker.Run("tag", "app:1", name)
			docker.Run("push", name)
			docker.Run("rmi", name, "app:1")
			docker.Run("pull", name)
			docker.Run("pull", "--platform", "linux/amd64", a.host+"/git.corp_8443/library/app:1")

			// With the containerd image store, dockerd hands the folder to the library that ctr uses.
			store := startContainerd(t)
			store.ctr.Env = append(store.ctr.Env, noProxy)
			for _, name := range a.names()[:3] {
				store.ctr.Run("content", "fetch", "--hosts-dir", "/etc/docker/certs.d", "--platform", "linux/amd64", name)
			}
		})
	})
}
