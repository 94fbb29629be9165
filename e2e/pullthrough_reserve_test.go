package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// atReserve is a reserve that no disk is above.
const atReserve = "diskReserve: 900PB"

func expectNothingStored(t *testing.T, a *Atoll) {
	t.Helper()
	for _, folder := range []string{"docker", "atoll/records", "atoll/cache/indexes"} {
		if entries, _ := os.ReadDir(filepath.Join(a.Data(), folder)); len(entries) > 0 {
			t.Errorf("%s holds %v", folder, entries)
		}
	}
}

func TestAtTheReserveImagesAreStreamedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	index := up.Push("app", "1", upstream.Image{Seed: "app", LayerSize: 100 << 10}.Index("linux/amd64", "linux/arm64"))
	signature := up.Push("app", "", upstream.Referrer(index, "application/example", "signed"))
	config := []string{"onDemand: [registry.example]", standIns(up)}
	a := New(t, append(config, atReserve)...).Start()
	const repo = "/v2/registry.example/app/"

	NewClient(t, "crane").Run("validate", "--remote", a.Host+"/registry.example/app:1")
	Contains(t, a.Get(repo+"referrers/"+index.Digest().String()), signature.Digest().String())
	layer := index.Children[0].Layers[0]
	if part := a.Expect(http.StatusPartialContent, repo+"blobs/"+layer.Digest().String(), "Range: bytes=70000-"); part.Body != string(layer.Bytes()[70000:]) {
		t.Error("a range has other bytes")
	}
	if !servesComplete(a, "registry.example/app", "1", index) || !servesComplete(a, "registry.example/app", signature.Digest().String(), signature) {
		t.Error("the image or its signature is not served")
	}
	if got := up.Count("GET */manifests/1"); got != 1 {
		t.Errorf("the tag was fetched %d times within tagTTL", got)
	}

	up.Script("GET */blobs/"+layer.Digest().String(), 1, upstream.Corrupt())
	response, err := http.Get(a.URL(repo + "blobs/" + layer.Digest().String()))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Error("a corrupt layer came whole")
	}

	up.Script("GET */blobs/"+layer.Digest().String(), 1, upstream.Respond(http.StatusOK, ""))
	a.Expect(http.StatusBadGateway, repo+"blobs/"+layer.Digest().String())

	expectNothingStored(t, a)
	a.Exit(0, Args("status"), "warning: disk", "without storing", "missing offline", "Images: none")
	Contains(t, a.Get("/api/v1/overview"), "without storing")
	if series := scrape(a); series["pull_through_unstored_total"] == 0 || series["disk_reserve_bytes"] != 900e15 {
		t.Errorf("the metrics are %v", series)
	}

	// The reserve is for these, and with room the next pull is kept.
	pushArtifact(t, a, "mine", "1", seeded("mine"))
	pushSeeded(up, "synced:1")
	a.Reload(append(config, atReserve, `images: ["registry.example/synced:1"]`)...)
	a.Run("sync")
	a.Reload(config...)
	servesComplete(a, "registry.example/app", "1", index)
	up.Stop()
	if !servesComplete(a, "registry.example/app", "1", index) || !servesComplete(a, "registry.example/synced", "1", seeded("synced:1")) {
		t.Error("an image was not stored")
	}
}

func TestAtTheReserveAMovedTagIsServedNewAndKeptOld(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	old := up.Push("app", "1", seeded("old"))
	config := []string{"onDemand: [registry.example]", "tagTTL: 0s", standIns(up)}
	a := New(t, config...).Start()
	servesComplete(a, "registry.example/app", "1", old)
	a.Reload(append(config, atReserve)...)
	moved := up.Push("app", "1", seeded("moved"))
	Eventually(t, "the new image", func() bool { return servesComplete(a, "registry.example/app", "1", moved) })
	up.Stop()
	Eventually(t, "the old image", func() bool { return servesComplete(a, "registry.example/app", "1", old) })
}

func TestAtTheReserveChartsAreRewrittenAndServedFromMemory(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	common := upstream.Chart{Name: "common", Version: "1.0.0"}
	up.PushChart("charts", common.Archive())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Dependencies: []upstream.Dependency{
		{Name: "common", Version: "1.0.0", Repository: "oci://registry.example/charts", Vendored: &common},
	}}.Archive())
	a := New(t, "onDemand: [charts.example]", atReserve, standIns(up)).Start()
	t.Run("clients", func(t *testing.T) {
		EachHelm(t, func(t *testing.T, helm *Client) {
			helm.Run("pull", "web", "--repo", a.URL("/charts.example/stable"), "--untar")
			Contains(t, string(helm.Read("web/Chart.yaml")), "oci://"+a.Host+"/registry.example/charts")
			helm.Run("dependency", "update", "web", "--plain-http")
			Contains(t, helm.Run("show", "chart", "oci://"+a.Host+"/charts.example/stable/web", "--version", "1.0.0", "--plain-http"), a.Host)
		})
	})
	expectNothingStored(t, a)
}
