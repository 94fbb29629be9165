package e2e

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func blobFile(a *Atoll, d digest.Digest) string {
	return filepath.Join(a.Data(), "docker/registry/v2/blobs/sha256", d.Encoded()[:2], d.Encoded(), "data")
}

func onDisk(a *Atoll, d digest.Digest) bool {
	_, err := os.Stat(blobFile(a, d))
	return err == nil
}

// backdate makes every file of a stopped Atoll two hours old, which is past the default grace.
func backdate(t *testing.T, a *Atoll) {
	t.Helper()
	err := filepath.WalkDir(a.Data(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink { // to a socket that is gone
			return nil
		}
		return errors.Join(err, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestGCTakesOnlyOldGarbageByDefault(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	untagged := pushArtifact(t, a, "app", "1", upstream.Image{Seed: "untagged"}.Index("linux/amd64", "linux/arm64"))
	pushArtifact(t, a, "app", "1", upstream.Image{Seed: "tagged"}.Build())
	deleted, found, mounted := upstream.Image{Seed: "deleted"}.Build(), upstream.Image{Seed: "found"}.Build(), upstream.Image{Seed: "mounted"}.Build()
	for _, image := range []upstream.Artifact{deleted, found, mounted} {
		pushArtifact(t, a, "gone", "1", image)
		a.Do(http.MethodDelete, "/v2/gone/manifests/"+image.Digest().String(), "")
	}
	abandoned := a.Do(http.MethodPost, "/v2/app/blobs/uploads/", "").Header.Get("Location")
	a.Do(http.MethodPatch, abandoned, "half a blob")
	a.Exit(0, Args("gc"), "removed 0 blobs and 0 abandoned uploads")

	a.Stop()
	backdate(t, a)
	a.Start()
	// Two pushes are under way, which have found their blobs and will send only a manifest.
	for i := range found.Blobs() {
		a.Do(http.MethodHead, "/v2/gone/blobs/"+found.Blobs()[i].Digest().String(), "")
		a.Do(http.MethodPost, "/v2/app/blobs/uploads/?from=gone&mount="+mounted.Blobs()[i].Digest().String(), "")
	}
	a.Get("/v2/gone/blobs/" + deleted.Layers[0].Digest().String()) // into the caches

	a.Exit(0, Args("gc --dry-run"), "would remove 5 blobs and 1 abandoned upload")
	if !onDisk(a, deleted.Digest()) {
		t.Error("a dry run removed a blob")
	}
	a.Exit(0, Args("gc"), "removed 5 blobs and 1 abandoned upload")
	a.Expect(http.StatusNotFound, abandoned)
	if response := a.Do(http.MethodHead, "/v2/gone/blobs/"+deleted.Layers[0].Digest().String(), ""); response.Status != http.StatusNotFound {
		t.Errorf("a collected blob has status %d", response.Status)
	}
	Lacks(t, a.Get("/v2/_catalog"), "gone")

	a.Do(http.MethodPut, "/v2/gone/manifests/found", string(found.Bytes()))
	a.Do(http.MethodPut, "/v2/app/manifests/mounted", string(mounted.Bytes()))
	pushArtifact(t, a, "gone", "again", deleted)
	if !servesComplete(a, "app", untagged.Digest().String(), untagged) || !servesComplete(a, "gone", "found", found) ||
		!servesComplete(a, "app", "mounted", mounted) || !servesComplete(a, "gone", "again", deleted) {
		t.Error("an image is not complete")
	}
	a.Exit(0, Args("check"), "0 faults")
	Contains(t, a.Run("status"), "Last gc:")
}

func TestRetentionEvictsOnlyWhatNothingSelectsOrNeeds(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	images := map[string]upstream.Artifact{}
	for _, name := range Args("selected locked for-new for-old for-pushed stale pulled") {
		images[name] = up.Push("library/"+name, "1", upstream.Image{Seed: name, LayerSize: 100_000}.Index("linux/amd64", "linux/arm64"))
	}
	signatures := map[string]upstream.Artifact{}
	for _, name := range Args("selected stale") {
		signatures[name] = up.Push("library/"+name, "", upstream.Referrer(images[name], "application/example", name))
	}
	for version, image := range map[string]string{"1.0.0": "for-old:1", "2.0.0": "for-new:1"} {
		db := upstream.Chart{Name: "db", Version: version}
		up.AddChart("", db.Archive())
		up.AddChart("", upstream.Chart{Name: "web", Version: version, Images: []string{image}, Dependencies: []upstream.Dependency{
			{Name: "db", Version: version, Repository: "https://charts.example", Vendored: &db},
		}}.Archive())
	}
	common := "platforms: [linux/amd64]\nonDemand: []" + standIns(up)
	const newest = `charts: [{repo: "https://charts.example", name: web}]`
	a := New(t, common, newest, `images: ["selected:1", "locked:1"]`)
	a.Run("lock", "-o", "atoll.lock")
	a.Configure(common, `charts: [{repo: "https://charts.example", name: web, versions: "*"}]`, `images: ["selected:1", "locked:1", "stale:1", "pulled:1", "for-pushed:1"]`)
	a.Synced()
	pushed := pushArtifact(t, a, "mine", "1", upstream.Image{Seed: "mine"}.Build())
	pushArtifact(t, a, "charts/mine", "1.0.0", upstream.ChartArtifact(upstream.Chart{Name: "mine", Version: "1.0.0", Images: []string{"for-pushed:1"}}.Archive(), nil))
	a.Get("/v2/docker.io/library/pulled/manifests/" + images["pulled"].Children[0].Digest().String())
	a.Stop()

	narrow := []string{common, newest, `images: ["selected:1"]`, "lock: atoll.lock"}
	a.Configure(narrow...)
	a.Run("sync")
	backdate(t, a)
	a.Exit(0, Args("gc"), "removed 0 blobs")
	a.Configure(append(narrow, "gc: {grace: 0s, unusedFor: 1d}")...)
	a.Exit(0, Args("gc"), "removed 0 blobs")

	// Two of the three images that nothing selects must go, and the one last pulled stays.
	a.Configure(append(narrow, "gc: {grace: 0s, maxSize: 560kB}")...)
	evicted := a.Exit(0, Args("gc"), "docker.io/library/stale:1", "charts.example/web:1.0.0", "charts.example/db:1.0.0", "docker.io/library/for-old:1")
	Lacks(t, evicted.Output(), "pulled", "warning")
	a.Configure(append(narrow, "gc: {grace: 0s, maxSize: 1kB}")...)
	a.Exit(0, Args("gc"), "evicted docker.io/library/pulled:1", "more than maxSize")

	expectStored(t, a, "charts.example/web:2.0.0", "charts.example/db:2.0.0", "charts/mine:1.0.0", "mine:1",
		"docker.io/library/selected:1", "docker.io/library/locked:1", "docker.io/library/for-new:1", "docker.io/library/for-pushed:1")
	if onDisk(a, signatures["stale"].Digest()) || !onDisk(a, signatures["selected"].Digest()) || !onDisk(a, pushed.Layers[0].Digest()) {
		t.Error("a signature did not share its image's fate, or a pushed layer is gone")
	}
	a.Run("check")
	a.Run("verify")
	a.Start().Get("/charts.example/web-2.0.0.tgz")
}

func TestGCRunsOnItsScheduleBesideASync(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("library/app", "1", upstream.Image{Seed: "app", Layers: 2}.Build())
	gate := upstream.NewGate()
	up.Script("GET */blobs/"+image.Layers[1].Digest().String(), 1, gate.Hold())
	a := New(t, `images: ["app:1"]`, "onDemand: []", "gc: {schedule: 1s, grace: 0s, unusedFor: 1s}", standIns(up)).Start()

	gate.Wait(t, 1)
	Eventually(t, "the first layer", func() bool { return onDisk(a, image.Layers[0].Digest()) })
	runs := strings.Count(a.Daemon.Log(), "gc finished")
	Eventually(t, "two collections", func() bool { return strings.Count(a.Daemon.Log(), "gc finished") >= runs+2 })
	gate.Release()
	if report := a.AwaitSync(); len(report.Failures) > 0 || !servesComplete(a, "docker.io/library/app", "1", image) {
		t.Errorf("the image is not complete: %+v", report)
	}

	a.Reload("onDemand: []", "gc: {schedule: 1s, grace: 0s, unusedFor: 1s}")
	Eventually(t, "its eviction", func() bool { return !onDisk(a, image.Layers[0].Digest()) })
}

func TestCheckNamesWhatDamageAffectsAndRepairMendsIt(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	common := upstream.Chart{Name: "common", Version: "1.0.0"}
	web := upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"app:1"}, Dependencies: []upstream.Dependency{
		{Name: "common", Version: "1.0.0", Repository: "oci://registry.example/charts", Vendored: &common},
	}}
	up.PushChart("charts", common.Archive())
	up.AddChart("", web.Archive())
	a := New(t, `charts: [{repo: "https://charts.example", name: web}]`, "platforms: [linux/amd64]", "onDemand: []", standIns(up)).Synced()
	mine := pushArtifact(t, a, "mine", "1", upstream.Image{Seed: "mine"}.Build())
	rewritten := a.Get("/charts.example/web-1.0.0.tgz")
	a.Exit(0, Args("check"), "0 faults")
	a.Stop() // it would mend what a check finds
	spoil := func(d digest.Digest) { a.Write(strings.TrimPrefix(blobFile(a, d), a.Dir), []byte("spoilt")) }

	layer := image.Children[0].Layers[0].Digest()
	spoil(layer)
	a.Exit(1, Args("check"), layer.String()+" does not match its digest", "affects charts.example/web:1.0.0, docker.io/library/app:1", "1 fault")

	// Now all that was mirrored is spoilt, of every kind.
	files, _ := filepath.Glob(filepath.Join(a.Data(), "docker/registry/v2/blobs/sha256/*/*"))
	for _, file := range files {
		if d := digest.NewDigestFromEncoded(digest.SHA256, filepath.Base(file)); d != mine.Digest() && d != mine.Config.Digest() {
			spoil(d)
		}
	}
	a.Exit(1, Args("gc"), "nothing was collected", "check --repair")
	a.Exit(1, Args("check --repair"), "repaired: "+layer.String(), "damaged: "+mine.Layers[0].Digest().String(), "affects mine:1", "push or import", "1 fault could not")
	up.Stop()
	a.Start()
	if a.Get("/charts.example/web-1.0.0.tgz") != rewritten || !servesComplete(a, "docker.io/library/app", image.Children[0].Digest().String(), image.Children[0]) {
		t.Error("the repaired content differs")
	}
	if aside, _ := filepath.Glob(filepath.Join(a.Data(), "atoll/damaged/*")); len(aside) != len(files)-2 {
		t.Errorf("%d of %d blobs were set aside", len(aside), len(files)-2)
	}

	pushArtifact(t, a, "mine", "1", mine)
	a.Stop()
	a.Exit(0, Args("check"), "0 faults")
	a.Run("verify")
	a.Run("gc")
}
