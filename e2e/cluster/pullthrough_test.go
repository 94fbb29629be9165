//go:build cluster

package cluster

import (
	"fmt"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestContainerdPullsThroughColdAndThenWithTheUpstreamStopped(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		up := upstream.Start(t)
		up.RequireBearer("", "")
		base := up.Push("library/base", "1", upstream.Image{Seed: "app", Layers: 2}.Build())
		app := up.Push("library/app", "1", upstream.Image{Seed: "app", Layers: 3}.Index("linux/amd64", "linux/s390x"))
		config := fmt.Sprintf("tagTTL: 1ms\nupstreams: {docker.io: {url: %q}}", up.URL())
		pull := func(node containerd, a *Atoll, name string, want upstream.Artifact) {
			node.mirror("docker.io", a)
			if result := node.pull("--platform", "linux/amd64", "docker.io/library/"+name); result.Code != 0 {
				t.Fatal(result.Output())
			}
			Contains(t, node.ctr.Run("images", "list"), want.Digest().String())
		}

		// The first node has the lower layers from elsewhere, and so never asks Atoll for them.
		first := startContainerd(t)
		pull(first, New(t, config).Start(), "base:1", base)
		a := New(t, config).Start()
		pull(first, a, "app:1", app)
		for _, layer := range app.Children[0].Layers {
			path := "/library/app/blobs/" + layer.Digest().String()
			Eventually(t, "the rest of the image", func() bool { return up.BytesServed("GET /v2"+path) >= layer.Descriptor().Size })
			a.Get("/v2/docker.io" + path) // its last byte comes once it is stored
		}
		for _, layer := range app.Children[1].Layers {
			if up.Count("/*"+layer.Digest().String()) > 0 {
				t.Error("a layer of another platform was fetched")
			}
		}

		up.Stop()
		pull(startContainerd(t), a, "app:1", app)
		a.Stop()
		pull(startContainerd(t), a.Start(), "app:1", app)
	})
}
