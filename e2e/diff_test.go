package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dustin/go-humanize"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

type difference struct {
	From, To struct {
		Version string
		Stored  bool
	}
	Changes []struct {
		Kind, Name, Change string
		From, To           struct{ Version string }
	}
	AddedBytes, DroppedBytes, FetchBytes int64
}

func (d difference) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, c := range d.Changes {
		got = append(got, fmt.Sprintf("%s %s %s %s>%s", c.Change, c.Kind, c.Name, c.From.Version, c.To.Version))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func blobBytes(blobs ...upstream.Blob) (size int64) {
	for _, blob := range blobs {
		size += blob.Descriptor().Size
	}
	return size
}

func TestDiffTellsWhatAnUpgradeBringsBeforeItIsSynced(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := func(seed string, layers int) upstream.Artifact {
		return upstream.Image{Seed: seed, Layers: layers}.Build()
	}
	app1 := up.Push("app", "1", image("app", 1))
	app2 := image("app", 2)
	otherPlatform := upstream.Image{Seed: "app", Platform: "linux/arm64"}.Build()
	up.Push("app", "2", upstream.Index(app2, otherPlatform))
	worker := up.Push("worker", "2", image("app", 3))
	old := up.Push("old", "1", image("old", 1))
	floating := up.Push("floating", "edge", image("before", 1))
	cache := up.Push("cache", "1", image("cache", 1))
	pushImages(up, "same:1")
	publish := func(chart upstream.Chart) int64 {
		up.AddChart("stable", chart.Archive())
		return int64(len(chart.Archive()))
	}
	web := func(version string, images ...string) upstream.Chart {
		db := upstream.Chart{Name: "db", Version: version}
		return upstream.Chart{Name: "web", Version: version, Images: append(images, "registry.example/{{ .Values.same }}:1", "registry.example/floating:edge"),
			Dependencies: []upstream.Dependency{{Name: "db", Version: version, Repository: "https://charts.example/stable", Vendored: &db}}}
	}
	first := web("1.0.0", "registry.example/app:1", "registry.example/old:1")
	second := web("1.1.0", "registry.example/app:2", "registry.example/worker:2", "closed.example/skipped:1")
	second.Files = map[string]string{"templates/cache.yaml": documents(helmRelease("cache", "cache", "1.x"), helmRepository)}
	droppedCharts := publish(first) + publish(*first.Dependencies[0].Vendored)
	const entry = `charts: [{repo: "https://charts.example/stable", name: web, versions: 1.x, values: [{same: same}], skipImages: closed.example/skipped}]`
	near := New(t, standIns(up), "platforms: [linux/amd64]", "images: [registry.example/cache:1]", entry)
	near.Run("sync")
	addedCharts := publish(second) + publish(*second.Dependencies[0].Vendored) + publish(valuedChart("cache", "1.2.0"))
	moved := up.Push("floating", "edge", image("after", 1))

	up.ResetTraffic()
	stored := importedFiles(t, near)
	d := Decode[difference](t, near.Run(Args("diff web ~1.0 * --json")...))
	changes := []string{
		"changed chart charts.example/stable/web 1.0.0>1.1.0",
		"added nestedChart charts.example/stable/cache >1.2.0",
		"changed dependency charts.example/stable/db 1.0.0>1.1.0",
		"changed image registry.example/app 1>2",
		"added image registry.example/cache >1",
		"changed image registry.example/floating edge>edge",
		"dropped image registry.example/old 1>",
		"unchanged image registry.example/same 1>1",
		"added image registry.example/worker >2",
	}
	d.expect(t, changes...)
	fetched := addedCharts + blobBytes(app2.Config, otherPlatform.Config, worker.Config, worker.Layers[1], worker.Layers[2]) + blobBytes(moved.Config, moved.Layers[0])
	dropped := droppedCharts + blobBytes(app1.Config) + blobBytes(old.Config, old.Layers[0]) + blobBytes(floating.Config, floating.Layers[0])
	if added := fetched + blobBytes(cache.Config, cache.Layers[0]); d.AddedBytes != added || d.DroppedBytes != dropped || d.FetchBytes != fetched || !d.From.Stored || d.To.Stored {
		t.Errorf("got %+v, want %d added, %d dropped and %d to fetch", d, added, dropped, fetched)
	}
	for _, layer := range slices.Concat(worker.Layers, moved.Layers) {
		if up.Count("GET /v2/*/blobs/"+layer.Digest().String()) > 0 {
			t.Errorf("the layer %s was downloaded", layer.Digest())
		}
	}
	if !slices.Equal(stored, importedFiles(t, near)) {
		t.Error("the store has changed")
	}

	near.Write("other.yaml", []byte("same: absent"))
	near.Exit(1, Args("diff web 1.0.0 1.1.0 -f other.yaml"), "registry.example/absent", "1 (missing)", "1 -> 2", "1.1.0 (upstream)", "not complete")
	publish(upstream.Chart{Name: "web", Version: "2.0.0", Files: map[string]string{"templates/main.yaml": "{{ nonsense }}"}})
	broken := near.Exit(1, Args("diff web 1.0.0 2.0.0"), "chart web 2.0.0", "nonsense", "unknown").Stdout
	Contains(t, broken, "drops "+humanize.Bytes(uint64(len(first.Archive()))))
	Lacks(t, broken, "dropped")
	near.Exit(1, Args("diff web 1.0.0 9.x"), "no version matches 9.x")

	near.Run("sync")
	far := acrossTheGap(t, near)
	changes[5] = "unchanged image registry.example/floating edge>edge"
	d = Decode[difference](t, far.Run(Args("diff web 1.0.0 1.x --json")...))
	d.expect(t, changes...)
	if d.FetchBytes != 0 || !d.To.Stored {
		t.Errorf("offline it is %+v", d)
	}
	up.Stop()
	near.Exit(0, Args("diff web 1.0.0 1.1.0"), "the stored 1.1.0 is used unchecked", "fetch 0 B")
}

func TestDiffRendersAChartAsItsSourceDoes(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "mine:1", "sidecar:1.0.0", "sidecar:2.0.0", "web:1", "other:1")
	for _, version := range Args("1.0.0 2.0.0") {
		chart := valuedChart("web", version)
		chart.Files["templates/sidecar.yaml"] = podManifest("sidecar", "registry.example/sidecar:{{ .Chart.Version }}")
		up.AddChart("stable", chart.Archive())
	}
	a := New(t)
	a.Write("site/all.yaml", []byte(documents(helmRepository, helmRelease("web", "web", "1.0.0", "values: {image: registry.example/mine:1}"),
		podManifest("other", "registry.example/other:1"))))
	a.Configure(standIns(up), "sources: [./site]")
	const chart, sidecar = "changed chart charts.example/stable/web 1.0.0>2.0.0", "changed image registry.example/sidecar 1.0.0>2.0.0"
	Decode[difference](t, leavesAlone(t, a, 0, Args("diff web 1.0.0 >1 --json"))).expect(t, chart, "unchanged image registry.example/mine 1>1", sidecar)
	a.Configure(standIns(up))
	Decode[difference](t, a.Run(Args("diff https://charts.example/stable/web 1.x 2.x --json")...)).expect(t, chart, sidecar, "unchanged image registry.example/web 1>1")
	a.Exit(2, Args("diff https://charts.example/stable/web 1.x latest"), "neither a version nor a range")
}

func TestDiffTakesAChartThatAnotherInstalls(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", bareChart("child", "1.0.0"))
	up.AddChart("stable", bareChart("child", "2.0.0"))
	installs := map[string]string{"templates/child.yaml": helmRelease("child", "child", "1.0.0")}
	up.AddChart("stable", upstream.Chart{Name: "parent", Version: "1.0.0", Files: installs}.Archive())
	a := New(t)
	a.Write("site/all.yaml", []byte(documents(helmRepository, helmRelease("parent", "parent", "1.0.0"))))
	a.Configure(standIns(up), "sources: [./site]")
	a.Exit(0, Args("sync"), "chart child 1.0.0")
	Decode[difference](t, a.Run(Args("diff child 1.0.0 2.0.0 --json")...)).expect(t, "changed chart charts.example/stable/child 1.0.0>2.0.0")
}
