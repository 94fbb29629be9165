package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// flipBit changes one bit in the middle of a stored file, as a failing disk does.
func flipBit(t *testing.T, a *Atoll, d digest.Digest) {
	t.Helper()
	content, err := os.ReadFile(blobFile(a, d))
	if err != nil {
		t.Fatal(err)
	}
	content[len(content)/2] ^= 1
	if err := os.WriteFile(blobFile(a, d), content, 0o666); err != nil {
		t.Fatal(err)
	}
}

// awaitIntact asks for path until it is served, and never with other bytes than want.
func awaitIntact(t *testing.T, a *Atoll, path string, want []byte) {
	t.Helper()
	Eventually(t, path+" to be served", func() bool {
		got := a.Do(http.MethodGet, path, "")
		if got.Status == http.StatusOK && got.Body != string(want) {
			t.Fatalf("%s is served with other bytes", path)
		}
		return got.Status == http.StatusOK
	})
}

// chartOfSize returns a chart whose archive has about that many bytes.
func chartOfSize(name string, size int) upstream.Chart {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return upstream.Chart{Name: name, Version: "1.0.0", Files: map[string]string{"noise": string(noise)}}
}

func TestNoRottenByteOfAChartIsSentAndEachIsFetchedAgain(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	files := map[string][]byte{"/charts.example/stable/small-1.0.0.tgz.prov": []byte("-----BEGIN PGP SIGNED MESSAGE-----\n")}
	for name, size := range map[string]int{"small": 10, "medium": 100 << 10, "large": 1200 << 10, "oci": 100 << 10} {
		archive := chartOfSize(name, size).Archive()
		path := "/charts.example/stable/" + name + "-1.0.0.tgz"
		up.AddSignedChart("stable", archive, files[path+".prov"])
		if name == "oci" {
			path = "/v2/charts.example/stable/oci/blobs/" + digest.FromBytes(archive).String()
		}
		files[path] = archive
	}
	image := up.Push("library/app", "1", seeded("app"))
	files["/v2/docker.io/library/app/manifests/1"] = image.Bytes()
	config := []string{stableCharts("small, images: none", "medium, images: none", "large, images: none", "oci, images: none"), `images: ["app:1"]`, "onDemand: []", standIns(up)}
	a := New(t, config...)
	a.Run("sync")
	for _, content := range files {
		flipBit(t, a, digest.FromBytes(content))
	}

	a.Configure(append(config, "offline: true")...)
	a.Start().Get("/v2/charts.example/stable/oci/manifests/1.0.0")
	for path := range files {
		Contains(t, a.Expect(http.StatusInternalServerError, path, "Range: bytes=0-9").Body, "no longer matches its digest")
	}
	awaitMetrics(t, a, map[string]float64{"damaged_blobs": 6, "damaged_blobs_found_total": 6})
	Eventually(t, "what is affected", func() bool { return strings.Count(a.Run("status"), "import what it affects again") == 6 })
	for _, shown := range []string{a.Run("status"), a.Get("/", "Accept: text/html"), a.Get("/api/v1/overview")} {
		Contains(t, shown, "it is damaged, and is not served", "charts.example/stable/medium:1.0.0", "docker.io/library/app:1")
	}
	a.Exit(1, Args("verify"), "chart small", "chart large", "image docker.io/library/app:1", "damaged")

	a.Reload("onDemand: []", standIns(up)) // so that no sync does the work
	for path, content := range files {
		awaitIntact(t, a, path, content)
	}
	awaitMetrics(t, a, map[string]float64{"damaged_blobs": 0})
	a.Exit(0, Args("status"), "has been mended", "check the health of the disk")
	a.Exit(0, Args("check"), "0 faults")
}

func TestTheScrubFindsRotInLayers(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	large := func(seed string) upstream.Artifact { return upstream.Image{Seed: seed, LayerSize: 100 << 10}.Build() }
	mirrored, mine := up.Push("library/app", "1", large("mirrored")), large("mine")
	a := New(t, `images: ["app:1"]`, "onDemand: []", standIns(up)).Synced()
	pushArtifact(t, a, "mine", "1", mine)
	a.Stop()
	flipBit(t, a, mirrored.Layers[0].Digest())
	flipBit(t, a, mine.Layers[0].Digest())
	a.Write("atoll-data/atoll/state/scrub.json", []byte(`{"format": 2, "content": {"next": "2020-01-01T00:00:00Z"}}`))

	a.Start()
	Eventually(t, "the scrub", func() bool { return scrape(a)["scrub_last_finished_timestamp_seconds"] > 0 })
	awaitIntact(t, a, fmt.Sprint("/v2/docker.io/library/app/blobs/", mirrored.Layers[0].Digest()), mirrored.Layers[0].Bytes())
	awaitMetrics(t, a, map[string]float64{"damaged_blobs": 1, "damaged_blobs_found_total": 2})
	Eventually(t, "the remedy", func() bool { return strings.Contains(a.Run("status"), "affects mine:1; no upstream can supply it") })
	a.Exit(0, Args("verify"), "warning", "affects mine:1")
	a.Exit(1, Args("verify --strict"))

	// The record outlasts a restart, and a push sends the layer again.
	a.Stop()
	layer := fmt.Sprint("/v2/mine/blobs/", mine.Layers[0].Digest())
	a.Start().Expect(http.StatusInternalServerError, layer)
	if head := a.Do(http.MethodHead, layer, ""); head.Status != http.StatusNotFound {
		t.Errorf("HEAD has status %d", head.Status)
	}
	pushArtifact(t, a, "mine", "1", mine)
	awaitIntact(t, a, layer, mine.Layers[0].Bytes())
	a.Run("verify", "--strict")
}

func TestARottenVersionIsNotPassedOverForAnOlderOne(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("charts", upstream.Chart{Name: "app", Version: "1.0.0"}.Archive())
	newest := up.PushChart("charts", upstream.Chart{Name: "app", Version: "2.0.0"}.Archive())
	config := []string{`charts: [{repo: "oci://registry.example/charts", name: app, versions: "*", images: none}]`, standIns(up)}
	a := New(t, config...)
	for _, part := range []digest.Digest{newest.Digest(), newest.Config.Digest()} {
		a.Run("sync")
		a.Run("verify")
		flipBit(t, a, part)
		a.Exit(1, Args("verify"), "chart app 2.0.0", "damaged")
		a.Exit(1, Args("export site.tar"), "chart app 2.0.0")
	}
	a.Configure("offline: true")
	a.Start().Expect(http.StatusInternalServerError, "/registry.example/charts/app-2.0.0.tgz")
}

func TestMendingWaitsForNoSlowUpstreamAndKeepsToOnDemand(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	images := map[string]upstream.Artifact{}
	a := New(t, "onDemand: [docker.io, registry.example]", standIns(up)).Start()
	for _, repo := range Args("docker.io/library/slow registry.example/fast registry.example/closed") {
		_, path, _ := strings.Cut(repo, "/")
		images[repo] = up.Push(path, "1", seeded(repo))
		servesComplete(a, repo, "1", images[repo])
	}
	a.Stop()
	a.Configure("onDemand: [docker.io, registry.example/fast]", standIns(up))
	a.Start()
	up.ResetTraffic()
	gate := upstream.NewGate()
	up.Script("GET */slow/blobs/*", upstream.Always, gate.Hold())
	rot := func(repo string) {
		flipBit(t, a, images[repo].Layers[0].Digest())
		a.Exit(1, Args("check"))
	}

	rot("docker.io/library/slow")
	gate.Wait(t, 1)
	rot("registry.example/closed")
	rot("registry.example/fast")
	Eventually(t, "the fast one to be mended", func() bool { return strings.Contains(a.Daemon.Log(), "the damage is mended") })
	Eventually(t, "the reason", func() bool { return strings.Contains(a.Run("status"), "outside onDemand") })
	if requests := up.Matching("*/closed/*"); len(requests) > 0 {
		t.Errorf("the upstream was asked %v", requests)
	}
}
