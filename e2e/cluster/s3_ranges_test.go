//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func rangesToABucket(t *testing.T, root string) {
	up := upstream.Start(t)
	images := map[string]upstream.Artifact{}
	for i, repo := range []string{"synced", "pulled", "streamed"} {
		images[repo] = up.Push(repo, "1", upstream.Manifest{Layers: []upstream.Blob{upstream.ZeroBlob(int64(32<<20 + i))}}.Build())
	}
	config := []string{fmt.Sprintf("upstreams: {registry.example: {url: %q}}", up.URL()), "onDemand: [registry.example]"}
	a := onBucket(t, root, S3Writer, append(config, "diskReserve: 900PB", "images: [registry.example/streamed:1]")...)
	a.Run("sync")
	a.configure(append(config, "images: [registry.example/synced:1]")...)
	a.Start().AwaitSync()

	for repo, requests := range map[string]int{"synced": 8, "pulled": 8, "streamed": 1} {
		a.mustPull("registry.example/"+repo, "1", images[repo])
		if got := up.Count("GET */blobs/" + images[repo].Layers[0].Digest().String()); got != requests {
			t.Errorf("the layer of %s came in %d requests, want %d", repo, got, requests)
		}
	}
	a.Run("check")
	if left, _ := filepath.Glob(filepath.Join(a.Data(), "atoll/partial/*")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
