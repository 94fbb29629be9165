//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestRuntimesPullByUpstreamsNamesFromAFilledRegistryAlone(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		NewClient(t, "mount").Run(Args("-t tmpfs lib /var/lib")...) // skopeo's cache
		up, site := upstream.Start(t), StartRegistry(t, t.TempDir())
		up.Push("library/app", "1", upstream.Image{Seed: "app"}.Attested("linux/amd64", "linux/arm64"))
		tool := up.Push("team/tool", "1", upstream.Image{Seed: "tool", Docker: true}.Index("linux/amd64", "linux/arm64"))
		a := New(t, fmt.Sprintf(`
platforms: [linux/amd64]
images: [app:1, "git.example:8443/team/tool:1"]
upstreams: {docker.io: {url: %q}, "git.example:8443": {url: %[1]q}}`, up.URL()))
		a.Run("sync")
		a.Run("export", "site.tar")
		up.Stop()
		carrier, registry := NewClient(t, "atoll"), "oci://"+site.Host+"/mirror"
		from := []string{"--plain-http", "--from", filepath.Join(a.Dir, "site.tar")}
		carrier.Exit(0, append([]string{"push", registry}, from...), "trimmed")

		node, skopeo := startContainerd(t), NewClient(t, "skopeo")
		node.ctr.Env = append(node.ctr.Env, noProxy)
		skopeo.Env = []string{noProxy}
		carrier.Run(append([]string{"setup", "containerd", "--registry", registry, "--dir", filepath.Join(node.ctr.Dir, "hosts")}, from...)...)
		carrier.Run(append([]string{"setup", "podman", "--registry", registry, "--dir", filepath.Join(skopeo.Dir, ".config", "containers")}, from...)...)
		for _, name := range []string{"docker.io/library/app:1", "git.example:8443/team/tool:1", "git.example:8443/team/tool@" + tool.Children[0].Digest().String()} {
			if result := node.pull("--platform", "linux/amd64", name); result.Code != 0 {
				t.Error(result.Output())
			}
			skopeo.Run("--insecure-policy", "--override-arch", "amd64", "copy", "docker://"+name, "dir:"+t.TempDir())
		}
	})
}

func TestCosignVerifiesThePublishersAndTheSitesSignaturesAfterAPush(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		origin, site, cosign := StartRegistry(t, t.TempDir()), StartRegistry(t, t.TempDir()), NewClient(t, "cosign")
		cosign.Env = []string{"COSIGN_PASSWORD="}
		for _, signer := range []string{"publisher", "site"} {
			cosign.Run("generate-key-pair", "--output-key-prefix", signer)
		}
		formats := map[string]string{"bundled": "--new-bundle-format=true", "tagged": "--new-bundle-format=false"}
		sign := func(signer, repo, image string) {
			cosign.Run("sign", "--yes", "--key", signer+".key", "--use-signing-config=false", "--tlog-upload=false", formats[repo], image)
		}
		there := func(repo string) string { return site.Host + "/mirror/registry.example/" + repo + ":1" }
		a := New(t, fmt.Sprintf(`
images: [registry.example/bundled:1, registry.example/tagged:1]
pushTo: ["oci://%s/mirror"]
upstreams: {registry.example: {url: "http://%s"}, "%[1]s": {url: "http://%[1]s"}}`, site.Host, origin.Host))
		pinned := map[string]string{}
		for repo := range formats {
			pinned[repo] = pushRandomIndex(t, origin.Host+"/"+repo)
		}
		a.Run("sync")
		for repo := range formats {
			sign("site", repo, there(repo))
			sign("publisher", repo, pinned[repo])
		}
		a.Run("sync")
		origin.Signal(syscall.SIGKILL)
		for repo := range formats {
			for _, signer := range []string{"publisher", "site"} {
				cosign.Run("verify", "--key", signer+".pub", "--insecure-ignore-tlog", there(repo))
			}
		}
	})
}
