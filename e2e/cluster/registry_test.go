//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestContainerdPullsUnchangedNamesFromAFilteredIndex(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		up := upstream.Start(t)
		image := up.Push("library/app", "1", upstream.Image{Seed: "app", Layers: 2}.Index("linux/amd64", "linux/s390x"))
		a := New(t, fmt.Sprintf(`
images: ["app:1"]
platforms: [linux/amd64]
onDemand: []
upstreams: {docker.io: {url: %q}}`, up.URL())).Synced()
		up.Stop()

		node := startContainerd(t)
		node.mirror("docker.io", a)
		if result := node.pull("--platform", "linux/amd64", "docker.io/library/app:1"); result.Code != 0 {
			t.Fatal(result.Output())
		}
		Contains(t, node.ctr.Run("images", "list"), image.Digest().String())
	})
}

func TestDockerPushesAndPulls(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		a, docker := New(t).Start(), startDocker(t)
		name := a.Host + "/team/app:1"
		id := docker.Run("import", docker.Write("root.tgz", upstream.Tarball(map[string]string{"hello": "world"})), name)
		docker.Run("push", name)
		docker.Run("rmi", name)
		docker.Run("pull", name)
		Contains(t, docker.Run("images", "--no-trunc", "--quiet", name), strings.TrimSpace(id))
	})
}

func TestOrasSkopeoAndCosignWork(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		up := upstream.Start(t)
		image := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
		a := New(t).Start()
		ref := a.Host + "/team/app@" + image.Digest().String()

		skopeo := NewClient(t, "skopeo")
		skopeo.Run("--insecure-policy", "copy", "--all", "--preserve-digests", "--src-tls-verify=false", "--dest-tls-verify=false",
			"docker://"+up.Host()+"/app:1", "docker://"+a.Host+"/team/app:1")
		skopeo.Run("--insecure-policy", "copy", "--all", "--src-tls-verify=false", "docker://"+ref, "oci:copied")

		oras := NewClient(t, "oras")
		oras.Write("sbom.json", []byte("{}"))
		oras.Run("attach", "--plain-http", "--artifact-type", "application/spdx+json", ref, "sbom.json")
		Contains(t, oras.Run("discover", "--plain-http", ref), "application/spdx+json")
		Lacks(t, oras.Run("discover", "--plain-http", "--artifact-type", "application/other", ref), "spdx")
		Lacks(t, a.Get("/v2/team/app/tags/list"), "sha256-") // oras saw the referrers API

		cosign := NewClient(t, "cosign")
		cosign.Env = []string{"COSIGN_PASSWORD=", "SSL_CERT_FILE=" + a.CAFile()}
		cosign.Run("generate-key-pair")
		cosign.Run("sign", "--yes", "--key", "cosign.key", "--use-signing-config=false", "--tlog-upload=false", ref)
		cosign.Run("verify", "--key", "cosign.pub", "--insecure-ignore-tlog", ref)
		a.Exit(0, Args("check"), "0 faults")
	})
}

func TestPullThroughLeavesRoomForASyncAndDeletesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		const data = "/run/small"
		NewClient(t, "sh").Run("-c", "mkdir "+data+" && mount -t tmpfs -o size=20m small "+data)
		up := upstream.Start(t)
		image := func(name string) upstream.Artifact {
			return up.Push("library/"+name, "1", upstream.Image{Seed: name, LayerSize: 1 << 20}.Build())
		}
		a, crane := New(t), NewClient(t, "crane")
		config := fmt.Sprintf("listen: [%q]\ndata: %s/data\nupstreams: {docker.io: {url: %q}}\n", a.Host, data, up.URL())
		a.Write("atoll.yaml", []byte(config)) // with the default reserve
		a.Start()
		pull := func(name string) { crane.Run("validate", "--remote", a.Host+"/docker.io/library/"+name+":1") }
		image("first")
		pull("first")

		// All at once, so that each finds the same free room.
		var clients sync.WaitGroup
		for i := range 30 {
			name := fmt.Sprint("more", i)
			layer := image(name).Layers[0]
			clients.Go(func() {
				a.Get("/v2/docker.io/library/" + name + "/manifests/1")
				if a.Get("/v2/docker.io/library/"+name+"/blobs/"+layer.Digest().String()) != string(layer.Bytes()) {
					t.Errorf("%s has other bytes", name)
				}
			})
		}
		clients.Wait()
		for i := range 30 {
			a.Get(fmt.Sprint("/v2/docker.io/library/more", i, "/manifests/1"))
		}
		disk := Decode[struct{ Disk struct{ Free, Reserve int } }](t, a.Get("/api/v1/status")).Disk
		if disk.Reserve != 2<<20 || disk.Free < disk.Reserve {
			t.Errorf("the disk is %+v", disk)
		}
		a.Exit(0, Args("status"), "without storing")

		image("synced")
		a.Write("more.yaml", []byte(config+`images: ["synced:1"]`))
		a.Run("sync", "--config", "more.yaml")
		up.Stop()
		pull("first")
		pull("synced")
	})
}

func TestAFullDiskIsNamedAndWorkResumes(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		const data = "/run/small"
		NewClient(t, "sh").Run("-c", "mkdir "+data+" && mount -t tmpfs -o size=4m small "+data)
		up := upstream.Start(t)
		images := map[string]upstream.Artifact{"small": up.Push("library/small", "1", upstream.Image{Seed: "small"}.Build())}
		for _, name := range Args("pushed synced demanded") {
			images[name] = up.Push("library/"+name, "1", upstream.Image{Seed: name, LayerSize: 600 << 10}.Build())
		}
		up.PushChart("library/demanded", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
		config := fmt.Sprintf("data: %s/data\nonDemand: [docker.io/library/demanded]\nupstreams: {docker.io: {url: %q}}", data, up.URL())
		a, crane := New(t, config, `images: ["small:1"]`).Synced(), NewClient(t, "crane")
		a.Write("more.yaml", []byte(config+"\nimages: [\"synced:1\"]"))
		push := Args("copy " + up.Host() + "/library/pushed:1 " + a.Host + "/pushed:1")
		pull := Args("validate --remote " + a.Host + "/docker.io/library/demanded:1")

		// First there is too little room for a layer, and then none at all.
		for _, filler := range []string{"head -c 3500k /dev/zero", "cat /dev/zero"} {
			NewClient(t, "sh").Try("-c", filler+" >"+data+"/filler")
			crane.Exit(1, push, "disk that holds Atoll's data is full")
			a.Exit(1, Args("sync --config more.yaml"), "is full")
			crane.Run(pull...)
			a.Get("/docker.io/library/demanded/web-1.0.0.tgz")
			a.Exit(0, Args("status"), "is full")
			crane.Run("validate", "--remote", a.Host+"/docker.io/library/small:1")
		}
		a.Stop()
		a.Start().Exit(0, Args("status"), "is full")
		crane.Run("validate", "--remote", a.Host+"/docker.io/library/small:1")
		a.Run("gc")

		NewClient(t, "rm").Run(data + "/filler")
		crane.Run(push...)
		a.Run("sync", "--config", "more.yaml")
		crane.Run(pull...)
		Lacks(t, a.Run("status"), "is full")

		// Room can be made though each removal needs a line in the audit log, also when the disk fills again.
		a.Reload(config, "gc: {grace: 0s, maxSize: 1B}")
		a.AwaitSync()
		for _, command := range []string{"remove pushed:1", "gc"} {
			NewClient(t, "sh").Try("-c", "cat /dev/zero >>"+data+"/filler")
			a.Run(Args(command)...)
		}
		Contains(t, a.Run("audit", "pushed:1"), "removed")
		Contains(t, a.Run("audit", "synced:1"), "removed")
		a.Exit(0, Args("check"), "0 faults")
	})
}
