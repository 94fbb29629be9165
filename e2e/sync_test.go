package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// storedNames returns every chart version and image tag that atoll status lists, sorted.
func storedNames(t *testing.T, a *Atoll) string {
	t.Helper()
	status := Decode[Status](t, a.Run("status", "--json"))
	var names []string
	for _, chart := range status.Charts {
		names = append(names, chart.Name+":"+strings.Join(chart.Versions, ","))
	}
	for _, image := range status.Images {
		names = append(names, image.Name+":"+strings.Join(image.Tags, ","))
	}
	slices.Sort(names)
	return strings.Join(names, "\n")
}

func expectStored(t *testing.T, a *Atoll, want ...string) {
	t.Helper()
	slices.Sort(want)
	if got := storedNames(t, a); got != strings.Join(want, "\n") {
		t.Errorf("the store has\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestSyncTakesWhatTheConfigSelects(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, version := range Args("1.1.0 1.9.0 1.10.0 1.10.1 2.0.0 3.0.0-rc.1") {
		for _, name := range Args("newest one minor range") {
			up.AddChart("", upstream.Chart{Name: name, Version: version}.Archive())
		}
		up.PushChart("charts", upstream.Chart{Name: "oci", Version: version}.Archive())
	}
	images := map[string]upstream.Artifact{}
	for _, tag := range Args("16.9 17.0 17.1 17.2 17.2-alpine 18.0-alpine latest") {
		images[tag] = upstream.Image{Seed: tag}.Index("linux/amd64", "linux/arm64")
		for _, repo := range Args("library/tag library/digest range pattern listed") {
			up.Push(repo, tag, images[tag])
		}
	}
	a := New(t, standIns(up), fmt.Sprintf(`
platforms: [linux/arm64]
onDemand: []
charts:
  - &classic {repo: "https://charts.example", name: newest, images: none}
  - {<<: *classic, name: one, versions: 3.0.0-rc.1}
  - {<<: *classic, name: minor, versions: 1.10}
  - {<<: *classic, name: range, versions: ">=1.5", latest: 3}
  - {<<: *classic, repo: "oci://registry.example/charts", name: oci, versions: "<1.10"}
images:
  - tag:16.9
  - digest@%s
  - {repo: registry.example/range, versions: "~17", latest: 2}
  - {repo: registry.example/pattern, tags: "-alpine$"}
  - list: images.list`, images["17.0"].Digest()))
	a.Write("images.list", []byte("\ufeff# as k3s has it\r\nregistry.example/listed:17.1  \r\n\r\n  registry.example/listed # latest\r\n"))

	preview := a.Exit(0, Args("sync --dry-run"), "would store chart charts.example/newest 2.0.0", "would store image registry.example/range:17.2", "9 charts (9 new), 8 images (8 new)")
	if _, err := os.Stat(a.Data()); err == nil || up.Count("GET /v2/*/blobs/"+images["16.9"].Children[1].Layers[0].Digest().String()) > 0 {
		t.Errorf("a dry run made the data folder or fetched a layer:\n%s", preview.Output())
	}

	synced := a.Exit(0, Args("sync"), "9 charts (9 new), 8 images (8 new)")
	Contains(t, synced.Stderr, "stored chart newest 2.0.0", "stored image docker.io/library/tag:16.9")
	Lacks(t, synced.Output(), "\x1b", "\r")
	expectStored(t, a,
		"charts.example/newest:2.0.0", "charts.example/one:3.0.0-rc.1", "charts.example/minor:1.10.1,1.10.0",
		"charts.example/range:2.0.0,1.10.1,1.10.0", "registry.example/charts/oci:1.9.0,1.1.0",
		"docker.io/library/tag:16.9", "docker.io/library/digest:", "registry.example/range:17.1,17.2",
		"registry.example/pattern:17.2-alpine,18.0-alpine", "registry.example/listed:17.1,latest")

	up.ResetTraffic()
	a.Exit(0, Args("sync"), "9 charts (0 new), 8 images (0 new), 0 B fetched")
	if n := up.Count("GET /v2/*/manifests/*") + up.Count("GET /v2/*/blobs/*") + up.Count("GET *.tgz"); n > 0 {
		t.Errorf("a sync with nothing new downloaded %d things: %v", n, up.Requests())
	}

	a.Start()
	amd64, arm64 := images["17.0"].Children[0], images["17.0"].Children[1]
	const repo = "docker.io/library/digest"
	if !servesComplete(a, repo, arm64.Digest().String(), arm64) || a.Get("/v2/"+repo+"/manifests/"+images["17.0"].Digest().String()) != string(images["17.0"].Bytes()) {
		t.Error("the wanted platform, or the index, is not complete")
	}
	a.Expect(http.StatusOK, "/v2/"+repo+"/manifests/"+amd64.Digest().String())
	a.Expect(http.StatusOK, "/v2/"+repo+"/blobs/"+amd64.Config.Digest().String())
	a.Expect(http.StatusNotFound, "/v2/"+repo+"/blobs/"+amd64.Layers[0].Digest().String())
}

func TestDependenciesComeByLockElseAsVendoredElseTheNewest(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	const repo = "https://charts.example"
	for _, name := range Args("locked vendored newest deep") {
		for _, version := range Args("1.0.0 1.1.0 1.2.0 2.0.0") {
			up.AddChart("", upstream.Chart{Name: name, Version: version}.Archive())
		}
	}
	for name, dependencies := range map[string][]upstream.Dependency{
		"a": {{Name: "locked", Version: "^1", Repository: repo, Locked: "1.0.0", Vendored: &upstream.Chart{Name: "locked", Version: "1.1.0"}}},
		"b": {
			{Name: "vendored", Version: "^1", Repository: repo, Vendored: &upstream.Chart{Name: "vendored", Version: "1.1.0"}},
			{Name: "newest", Version: "^1", Repository: repo},
			{Name: "bare", Version: "1.0.0", Vendored: &upstream.Chart{Name: "bare", Version: "1.0.0"}},
			{Name: "beside", Version: "1.0.0", Repository: "file://../beside", Vendored: &upstream.Chart{
				Name: "beside", Version: "1.0.0", Dependencies: []upstream.Dependency{{Name: "deep", Version: "1.1.0", Repository: repo}},
			}},
		},
		"hen": {{Name: "egg", Version: "1.0.0", Repository: repo}},
		"egg": {{Name: "hen", Version: "1.0.0", Repository: repo}},
	} {
		up.AddChart("", upstream.Chart{Name: name, Version: "1.0.0", Lock: name == "a", Dependencies: dependencies}.Archive())
	}
	a := New(t, standIns(up), `
charts:
  - &chart {repo: "https://charts.example", name: a, images: none}
  - {<<: *chart, name: b}
  - {<<: *chart, name: hen}`).Synced()
	expectStored(t, a, Args(strings.ReplaceAll("/a:1.0.0 /b:1.0.0 /hen:1.0.0 /egg:1.0.0 /locked:1.0.0 /vendored:1.1.0 /newest:1.2.0 /deep:1.1.0", "/", "charts.example/"))...)
	var repositories []string
	for _, dependency := range indexEntries(t, a, "/charts.example")["b"][0].Dependencies {
		repositories = append(repositories, dependency.Repository)
	}
	if rewritten := "oci://" + a.Host + "/charts.example"; !slices.Equal(repositories, []string{rewritten, rewritten, "", "file://../beside"}) {
		t.Errorf("b's dependencies are at %q", repositories)
	}
}

func TestOneFailureStopsNothingElseAndNothingOfItIsServed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	metadata := func(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }
	half := string(upstream.Tarball(map[string]string{"half/Chart.yaml": metadata("half"), "half/zeros": strings.Repeat("\x00", 51<<20)}))
	whole := upstream.Chart{Name: "cut", Version: "1.0.0"}.Archive()
	bad := map[string][]byte{
		"cut":     whole[:len(whole)-20],
		"escapes": upstream.Tarball(map[string]string{"escapes/Chart.yaml": metadata("escapes"), "escapes/../../etc/passwd": "x"}),
		"huge":    upstream.Tarball(map[string]string{"huge/Chart.yaml": metadata("huge"), "huge/charts/a.tgz": half, "huge/charts/b.tgz": half}),
	}
	config := "charts:\n"
	for _, name := range Args("cut escapes huge orphan good") {
		chart := upstream.Chart{Name: name, Version: "1.0.0"}
		if name == "orphan" {
			chart.Dependencies = []upstream.Dependency{{Name: "absent", Version: "1.0.0", Repository: "https://charts.example"}}
		}
		if path := up.AddChart("", chart.Archive(), func(e *upstream.Entry) { e.Digest = "" }); bad[name] != nil {
			up.SetFile(path, bad[name])
		}
		config += fmt.Sprintf("  - {repo: \"https://charts.example\", name: %s, images: none}\n", name)
	}
	up.Push("library/good", "1", upstream.Image{Seed: "good"}.Build())
	up.Push("library/corrupt", "1", upstream.Image{Seed: "corrupt"}.Build())
	up.Script("GET /v2/library/corrupt/blobs/*", upstream.Always, upstream.Corrupt())
	a := New(t, config, `images: ["absent:1", "corrupt:1", "good:1"]`, standIns(up))

	failures := []string{
		"chart cut 1.0.0: ", "cut short", "chart escapes 1.0.0: ", "leaves", "chart huge 1.0.0: ", "100 MiB", "needed by atoll.yaml:4",
		"chart orphan 1.0.0: withheld: dependency absent 1.0.0", "image docker.io/library/absent:1: ", "not found",
		"image docker.io/library/corrupt:1: ", "does not match its digest",
	}
	a.Exit(1, Args("sync"), append(failures, "6 failures")...)
	a.Exit(0, Args("status"), failures...)
	expectStored(t, a, "charts.example/good:1.0.0", "docker.io/library/good:1")

	a.Configure("offline: true")
	a.Start()
	for name, archive := range bad {
		a.Expect(http.StatusNotFound, "/charts.example/"+name+"-1.0.0.tgz")
		a.Expect(http.StatusNotFound, "/v2/charts.example/"+name+"/blobs/"+upstream.NewBlob("", archive).Digest().String())
	}
}

func TestDownloadsRunInParallelAndAChartWaitsForItsDependency(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	for _, name := range Args("a b") {
		up.Push("library/"+name, "1", upstream.Image{Seed: name, Layers: 2}.Build())
	}
	gate := upstream.NewGate()
	up.Script("GET /v2/*/blobs/*", upstream.Always, gate.Hold())
	a := New(t, shopConfig, `images: ["a:1", "b:1"]`, "onDemand: []", standIns(up)).Start()

	gate.Wait(t, 7) // two configs, four layers, and the last chart's archive
	if status := a.Status(); !status.Sync.Running || len(status.Charts)+len(status.Images) > 0 {
		t.Errorf("in the middle of the sync, the status is %+v", status)
	}
	Contains(t, a.Get("/charts.example/stable/index.yaml"), "entries: {}")
	gate.Release()
	a.AwaitSync()
	if got := indexedVersions(t, a, "/charts.example/stable", "shop"); got != "1.0.0" {
		t.Errorf("after the sync, the index lists %q", got)
	}
}

func TestAStandInsPathGoesInFrontOfTheRepositorys(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("proxy/helm", upstream.Chart{Name: "top", Version: "1.0.0"}.Archive())
	up.AddChart("proxy/helm/team", upstream.Chart{Name: "nested", Version: "1.0.0"}.Archive())
	a := New(t, fmt.Sprintf(`
charts:
  - {repo: "https://charts.example", name: top, images: none}
  - {repo: "https://charts.example/team", name: nested, images: none}
upstreams: {charts.example: {url: "%s/proxy/helm"}}`, up.URL()))
	a.Run("sync")
	expectStored(t, a, "charts.example/top:1.0.0", "charts.example/team/nested:1.0.0")
}
