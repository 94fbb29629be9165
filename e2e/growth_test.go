package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestASyncWithNoChangeDownloadsNothingAndAsksSideBySide(t *testing.T) {
	t.Parallel()
	const images, lookups = 8, 32
	up := upstream.Start(t)
	for i := range images {
		up.Push("library/app", fmt.Sprint("v", i), upstream.Image{Seed: fmt.Sprint(i)}.Build())
	}
	up.AddChart("", bareChart("classic", "1.0.0"))
	up.PushChart("charts", bareChart("oci", "1.0.0"))
	a := New(t, chartEntries("https://charts.example classic", "oci://registry.example/charts oci"), "images: [{repo: app, tags: ^v}]", standIns(up))
	a.Run("sync")

	up.ResetTraffic()
	gate := upstream.NewGate()
	up.Script("/v2/library/app/*/sha256*", upstream.Always, gate.Hold())
	again := a.Background("sync", "--all-signatures")
	gate.Wait(t, lookups) // for signatures, which are four to an image
	if gate.Release(); again.Wait() != 0 {
		t.Fatal("the sync failed")
	}
	for _, pattern := range []string{"GET /v2/*/manifests/*", "/v2/*/blobs/*", "/*.tgz*"} {
		if requests := up.Matching(pattern); len(requests) > 0 {
			t.Errorf("the sync asked for %v", requests)
		}
	}
	if size := up.BytesServed("/index.yaml"); size > 0 {
		t.Errorf("the sync downloaded %d bytes of an unchanged index", size)
	}
}

func TestAddingAChartReadsNoOtherArchiveButVerifyDoes(t *testing.T) {
	t.Parallel()
	up, first := upstream.Start(t), bareChart("web", "1.0.0")
	up.AddChart("", first)
	a := New(t, chartEntries("https://charts.example web *"), standIns(up))
	a.Run("sync")
	// Whatever reads an archive hashes it, and so would fail on this one.
	if err := os.WriteFile(blobFile(a, digest.FromBytes(first)), make([]byte, len(first)), 0o644); err != nil {
		t.Fatal(err)
	}

	up.AddChart("", bareChart("web", "2.0.0"))
	a.Synced()
	pushArtifact(t, a, "charts/own", "3.0.0", upstream.ChartArtifact(bareChart("own", "3.0.0"), nil))
	Contains(t, a.Get("/index.yaml"), "web-1.0.0.tgz", "web-2.0.0.tgz", "own-3.0.0.tgz")
	a.Exit(1, Args("verify"), "no longer matches its digest")
}

func TestRepositoriesShareOneDownloadOfABlob(t *testing.T) {
	t.Parallel()
	up, image := upstream.Start(t), upstream.Image{Layers: 2}.Build()
	for _, repo := range Args("one two pulled") {
		up.Push(repo, "1", image)
	}
	a := New(t, "images: [registry.example/one:1, registry.example/two:1]", "onDemand: [registry.example]", standIns(up)).Synced()
	for _, repo := range Args("one two pulled") {
		servesArtifact(t, a, "registry.example/"+repo, "1", image)
	}
	for _, blob := range image.Blobs() {
		if n := up.Count(blobGETs(blob)); n != 1 {
			t.Errorf("%s was downloaded %d times", blob.Digest(), n)
		}
	}
}
