package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func loseFiles(t *testing.T, files ...string) {
	t.Helper()
	for _, file := range files {
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
}

func TestASyncRestoresWhatARunningDaemonHasLost(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	a := New(t, followWeb, `images: ["app:1"]`, "onDemand: []", standIns(up)).Synced()
	index, archive := a.Get("/index.yaml"), a.Get("/charts.example/web-1.0.0.tgz")

	for _, pattern := range []string{"blobs/sha256/*/*/data", "repositories/*/*/_manifests/tags/*/current/link", "repositories/*/*/*/_layers/sha256/*/link"} {
		servesComplete(a, "docker.io/library/app", "1", image) // into the caches
		files, _ := filepath.Glob(filepath.Join(a.Data(), "docker/registry/v2", pattern))
		loseFiles(t, files...)
		a.Run("sync")
		a.Exit(0, Args("check"), "2 tags: 0 faults")
		if !servesComplete(a, "docker.io/library/app", "1", image) || a.Get("/index.yaml") != index || a.Get("/charts.example/web-1.0.0.tgz") != archive {
			t.Errorf("%s: not all is served as before", pattern)
		}
	}
}

func TestOfflineARepairLetsGCRunAgain(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Build())
	a := New(t, `images: ["app:1"]`, standIns(up))
	a.Run("sync")
	a.Configure("offline: true", standIns(up))

	loseFiles(t, blobFile(a, image.Layers[0].Digest()))
	Lacks(t, a.Exit(1, Args("check --repair"), "offline: true").Output(), "delete what") // deletes are refused there
	loseFiles(t, blobFile(a, image.Digest()))
	a.Exit(1, Args("gc"), "check --repair")
	a.Exit(0, Args("check --repair"), "affects docker.io/library/app:1", "its names were removed")
	a.Run("gc")
}

func TestOddManifestsThatTheStockRegistryTookAreServed(t *testing.T) {
	t.Parallel()
	a, image := New(t, "gc: {grace: 0s}"), upstream.Image{Seed: "app"}.Build()
	stock := StartRegistry(t, a.Data())
	toStock := *a
	toStock.Host = stock.Host
	for _, blob := range image.Blobs() {
		location := toStock.Do(http.MethodPost, "/v2/app/blobs/uploads/", "").Header.Get("Location")
		toStock.Do(http.MethodPut, strings.TrimPrefix(location, toStock.URL(""))+"&digest="+blob.Digest().String(), string(blob.Bytes()))
	}
	const oci, docker = "application/vnd.oci.image.manifest.v1+json", "application/vnd.docker.distribution.manifest.v2+json"
	var manifests []string
	for _, odd := range []struct{ mediaType, field string }{
		{oci, `"subject":{}`}, {oci, `"subject":"none"`}, {oci, `"artifactType":1`},
		{docker, `"annotations":{"build":1}`}, {docker, `"manifests":[]`},
		{oci, fmt.Sprintf(`"layers":[{"mediaType":"application/x","digest":%q,"size":-1}]`, image.Layers[0].Digest())},
	} {
		manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":{"mediaType":"application/x","digest":%q,"size":%d},%s}`,
			odd.mediaType, image.Config.Digest(), len(image.Config.Bytes()), odd.field)
		if response := toStock.Do(http.MethodPut, "/v2/app/manifests/odd", manifest, "Content-Type: "+odd.mediaType); response.Status != http.StatusCreated {
			t.Errorf("the stock registry refuses %s: %s", odd.field, response.Body)
		}
		manifests = append(manifests, manifest)
	}
	stock.Signal(syscall.SIGKILL)

	a.Start()
	for _, manifest := range manifests {
		if response := a.Do(http.MethodGet, "/v2/app/manifests/"+digest.FromString(manifest).String(), ""); response.Body != manifest {
			t.Errorf("%s gives %s", manifest, response.Body)
		}
	}
	a.Exit(0, Args("gc"), "removed 0 blobs")
	a.Exit(0, Args("check"), "0 faults")
}

func TestABuildCacheWhoseIndexListsBlobsIsKeptComplete(t *testing.T) {
	t.Parallel()
	a, layer := New(t, "gc: {grace: 0s}").Start(), digest.FromString("layer")
	a.Do(http.MethodPost, "/v2/cache/blobs/uploads/?digest="+layer.String(), "layer")
	index := fmt.Sprintf(`{"schemaVersion":2,"manifests":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":%q,"size":5}]}`, layer)
	if response := a.Do(http.MethodPut, "/v2/cache/manifests/main", index); response.Status != http.StatusCreated {
		t.Fatal(response.Body)
	}
	a.Exit(0, Args("gc"), "removed 0 blobs")
	a.Exit(0, Args("check"), "0 faults")
	a.Get("/v2/cache/blobs/" + layer.String())
}

func TestOfDaemonsThatStartAtOnceOneServesAndTheOthersSayWhy(t *testing.T) {
	t.Parallel()
	a := New(t)
	daemons := []*Process{a.Background("serve"), a.Background("serve"), a.Background("serve")}
	Eventually(t, "one to serve and two to end", func() bool {
		logs := daemons[0].Log() + daemons[1].Log() + daemons[2].Log()
		return strings.Count(logs, "msg=serving") == 1 && strings.Count(logs, "another atoll serve has it open") == 2
	})
	a.Exit(0, Args("status"), "running at")
}

func TestCommandsQueueBehindOneAnotherAndAWaitingDaemonStopsCleanly(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	up.Push("library/app", "1", upstream.Image{Seed: "app"}.Build())
	chartGate, imageGate := upstream.NewGate(), upstream.NewGate()
	up.Script("GET *.tgz", 1, chartGate.Hold())
	up.Script("GET */manifests/*", 1, imageGate.Hold())
	a := New(t, followWeb, standIns(up))
	a.Write("image.yaml", []byte(`images: ["app:1"]`+standIns(up)))

	host := a.Background("sync")
	chartGate.Wait(t, 1)
	guest := a.Background(Args("sync --dry-run --config image.yaml")...)
	imageGate.Wait(t, 1)
	daemon := a.Background("serve")
	Eventually(t, "the daemon to wait", func() bool { return strings.Contains(daemon.Log(), "waiting for another process") })
	if code := daemon.Signal(syscall.SIGTERM); code != 0 {
		t.Errorf("the waiting daemon ended with code %d", code)
	}

	// The first command's own work ends, and it keeps the folder open for the second's.
	chartGate.Release()
	Eventually(t, "the first sync to end", func() bool { return Decode[Status](t, a.Run("status", "--json")).Sync.Last != nil })
	a.Exit(0, Args("status"), "charts.example/web")
	if imageGate.Release(); host.Wait() != 0 || guest.Wait() != 0 {
		t.Error("a sync failed")
	}
}

func TestStatusShowsTheDaemonsViewWhileTheConfigIsBroken(t *testing.T) {
	t.Parallel()
	a := New(t, `data: "else where" # not the default`).Start()
	a.Configure(`data: "else where" # not the default`, "charts: [")
	a.Exit(2, Args("status"), "running at http://"+a.Host, "not valid YAML")
	a.Stop()
	if result := a.Exit(2, Args("status"), "not valid YAML"); result.Stdout != "" {
		t.Errorf("with no daemon, status prints %s", result.Stdout)
	}
}

func TestASyncRebuildsLostRecords(t *testing.T) {
	t.Parallel()
	up, db := upstream.Start(t), upstream.Chart{Name: "db", Version: "1.0.0"}
	up.Push("library/app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	up.AddChart("", db.Archive())
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0", Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.0.0", Repository: "https://charts.example", Vendored: &db},
	}}.Archive())
	a := New(t, followWeb, `images: ["app:1"]`, "platforms: [linux/amd64]", "onDemand: []", standIns(up)).Synced()
	rewritten := a.Get("/charts.example/web-1.0.0.tgz")
	a.Stop()
	if err := os.RemoveAll(filepath.Join(a.Data(), "atoll")); err != nil {
		t.Fatal(err)
	}
	if a.Synced().Get("/charts.example/web-1.0.0.tgz") != rewritten {
		t.Error("the chart is no longer rewritten")
	}
	a.Exit(0, Args("check"), "0 faults")

	loseFiles(t, blobFile(a, digest.FromString(rewritten)))
	a.Exit(1, Args("verify"), "its copy for")
	a.Run("sync")
	a.Exit(0, Args("check"), "0 faults")
	if a.Get("/charts.example/web-1.0.0.tgz") != rewritten {
		t.Error("the rewritten chart has changed")
	}
}
