package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func expectTagAt(t *testing.T, a *Atoll, repo, tag string, want upstream.Artifact) {
	t.Helper()
	if got := digest.FromString(a.Get("/v2/" + repo + "/manifests/" + tag)); got != want.Digest() {
		t.Errorf("%s:%s is %s, want %s", repo, tag, got, want.Digest())
	}
}

func TestALockHoldsAfterTheUpstreamHasMovedOn(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	dbArchive := upstream.Chart{Name: "db", Version: "1.0.0"}.Archive()
	db := up.PushChart("library", dbArchive)
	web := upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/web:stable"},
		Dependencies: []upstream.Dependency{{Name: "db", Version: "^1", Repository: "oci://registry.example/library"}}}
	webDigest := digest.FromBytes(web.Archive())
	up.AddChart("stable", web.Archive())
	index := up.Push("web", "stable", upstream.Image{Seed: "web"}.Index("linux/amd64", "linux/arm64"))
	pushSeeded(up, "tool:1.0.0", "tool:1.1.0")
	config := stableCharts(`web, versions: "^1"`) + `images: [{repo: registry.example/tool, versions: "^1", latest: 1}]` + standIns(up)
	locker := New(t, "platforms: [linux/arm64]", config)

	locker.Exit(0, Args("lock -o atoll.lock"), "atoll.lock pins 2 charts and 2 images")
	locker.Run("lock", "-o", "again.lock")
	want := fmt.Sprintf(`# Written by atoll lock. Run it again to update this file.
format: 1
charts:
  - repo: https://charts.example/stable
    name: web
    version: 1.0.0
    digest: %s
  - repo: oci://registry.example/library
    name: db
    version: 1.0.0
    digest: %s
    manifest: %s
images:
  - image: registry.example/tool:1.1.0
    digest: %s
  - image: registry.example/web:stable
    digest: %s
`, webDigest, digest.FromBytes(dbArchive), db.Digest(), seeded("tool:1.1.0").Digest(), index.Digest())
	for _, file := range []string{"atoll.lock", "again.lock"} {
		if diff := cmp.Diff(want, string(locker.Read(file))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
	if n := up.Count("/v2/web/blobs/*") + up.Count("/v2/tool/blobs/*"); n > 0 {
		t.Errorf("locking asked for %d blobs of images", n)
	}

	web.Version = "1.1.0"
	up.AddChart("stable", web.Archive())
	up.PushChart("library", upstream.Chart{Name: "db", Version: "1.0.0", Images: []string{"registry.example/other:1"}}.Archive())
	up.PushChart("library", upstream.Chart{Name: "db", Version: "1.2.0"}.Archive())
	moved := up.Push("web", "stable", seeded("moved"))
	up.Untag("tool", "1.1.0")
	pushSeeded(up, "tool:1.2.0", "other:1")

	a := New(t, config)
	a.Write("atoll.lock", []byte(want))
	expectReported(t, Decode[Report](t, a.Run("sync", "--json", "--lock", "atoll.lock")), "web:1.0.0 db:1.0.0", "tool:1.1.0 web:stable")

	a.Configure("lock: atoll.lock", config)
	expectReported(t, *a.Synced().AwaitSync(), "web:1.0.0 db:1.0.0", "tool:1.1.0 web:stable")
	expectTagAt(t, a, "registry.example/web", "stable", index)
	expectTagAt(t, a, "registry.example/tool", "1.1.0", seeded("tool:1.1.0"))
	expectTagAt(t, a, "registry.example/library/db", "1.0.0", db)
	a.Exit(0, Args("verify"), "2 charts and 2 images are complete")
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.2.0", Images: []string{"registry.example/unlocked:1"}}.Archive())
	Lacks(t, a.Run("images", "web"), "unlocked")
	Contains(t, a.Run(Args("images web --version 1.2.0")...), "unlocked")
	up.Delist("stable", "web", "1.2.0")

	// With no -o the config's lock is written, and the daemon follows it.
	a.Exit(0, Args("lock"), "pins 3 charts")
	Eventually(t, "the daemon to follow the new lock", func() bool { return a.Has("/charts.example/stable/web-1.1.0.tgz") })
	expectTagAt(t, a, "registry.example/web", "stable", moved)

	a.Stop()
	a.Write("atoll.lock", []byte(want))
	verified := a.Run(Args("verify web --json")...)
	Contains(t, verified, `"version": "1.0.0"`)
	Lacks(t, verified, `"version": "1.1.0"`)
}

func TestAConfigThatAsksForWhatTheLockLacksFails(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	pushSeeded(up, "op/manager:1", "op/manager:2", "op/worker:1", "tool:1.0.0")
	a := New(t, "lock: atoll.lock", stableCharts("op"), standIns(up))
	a.Exit(2, Args("sync"), "atoll.lock: there is no such lock file; write it with atoll lock")
	a.Run("lock")

	a.Configure("lock: atoll.lock", stableCharts("op, values: [{tag: 2}]", `op, versions: "^2"`, "web"),
		`images: ["registry.example/tool:1.0.0", {repo: registry.example/tool, versions: "^1"}]`, standIns(up))
	a.Exit(1, Args("sync"), "5 failures", "0 charts",
		"lacks this image; run atoll lock again, or add it to skipImages", "lacks a version that matches ^2; run atoll lock again",
		"chart web: the lock ", "lacks this chart", "image registry.example/tool:1.0.0: the lock ", "lacks a tag that matches ^1")
	if n := up.Count("/v2/tool/*") + up.Count("/stable/web*"); n > 0 {
		t.Errorf("%d requests asked for what the lock lacks", n)
	}

	// The other way round, the lock is still stored whole.
	a.Configure("lock: atoll.lock", standIns(up))
	expectReported(t, Decode[Report](t, a.Run("sync", "--json")), "op:1.0.0", "op/manager:1 op/worker:1")
}

func TestALockIsWrittenWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "tool:1")
	a := New(t, `images: ["registry.example/tool:1", "registry.example/tool:2"]`, standIns(up))
	a.Write("atoll.lock", []byte("earlier"))
	a.Exit(1, Args("lock -o atoll.lock"), "error: image registry.example/tool:2", "no lock was written")
	if got := string(a.Read("atoll.lock")); got != "earlier" {
		t.Errorf("the earlier lock became %q", got)
	}
	pushSeeded(up, "tool:2")
	a.Exit(1, Args("lock -o absent/atoll.lock"), "writing absent/atoll.lock: no such file or directory; name another file with -o")
	a.Exit(2, Args("lock"), "name the lock file with -o")
	a.Exit(2, Args("lock -o atoll.yaml"), "atoll.yaml is the config")
	NewClient(t, "atoll").Exit(2, Args("lock -o atoll.lock"), "there is no atoll.yaml here")
	if _, err := os.Stat(a.Data()); err == nil {
		t.Error("a data folder was made")
	}

	a.Run("lock", "-o", "atoll.lock")
	good := string(a.Read("atoll.lock"))
	up.ResetTraffic()
	for text, want := range map[string]string{
		strings.Replace(good, "format: 1", "format: 3\nmore: keys", 1): "has format 3, and this Atoll reads up to 2; upgrade Atoll",
		good[:len(good)-10]: "image registry.example/tool:2 has no valid digest; write it again with atoll lock",
	} {
		a.Write("atoll.lock", []byte(text))
		a.Exit(2, Args("sync --lock atoll.lock"), filepath.Join(a.Dir, "atoll.lock"), want)
	}
	if n := up.Connections(); n > 0 {
		t.Errorf("a sync with a bad lock opened %d connections", n)
	}
}

func TestALockRefusesOtherBytesButTakesTheSameOnesPushedAgain(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	db := upstream.Chart{Name: "db", Version: "1.0.0"}.Archive()
	first := up.PushChart("library", db)
	a := New(t, stableCharts("web, images: none")+`  - {repo: "oci://registry.example/library", name: db, images: none}`, standIns(up))
	a.Run("lock", "-o", "atoll.lock")

	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/other:1"}}.Archive())
	up.Push("library/db", "1.0.0", upstream.ChartArtifact(db, []byte("signed this time")))
	up.Script("/v2/library/db/manifests/"+first.Digest().String(), upstream.Always, upstream.Status(404))
	result := a.Exit(1, Args("sync --json --lock atoll.lock"), "but the lock pins", "1 failure")
	expectReported(t, Decode[Report](t, result.Stdout), "db:1.0.0", "")
}

func TestALockedFallbackStaysWhenTheUpstreamsChartReturns(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	db := upstream.Chart{Name: "db", Version: "1.0.0"}
	up.AddChart("stable", upstream.Chart{Name: "shop", Version: "1.0.0", Lock: true, Dependencies: []upstream.Dependency{
		{Name: "db", Version: "^1", Repository: "https://charts.example/stable", Vendored: &db, AsArchive: true},
	}}.Archive())
	a := New(t, "lock: atoll.lock", stableCharts("shop, images: none"), standIns(up))
	a.Exit(0, Args("lock"), "is its fallback")
	Contains(t, string(a.Read("atoll.lock")), digest.FromBytes(db.Archive()).String()+"\n    standIn: true\n")

	up.AddChart("stable", upstream.Chart{Name: "db", Version: "1.0.0", Images: []string{"registry.example/db:1"}}.Archive())
	a.Synced().Run("sync")
	a.Run("verify")
	if a.Get("/charts.example/stable/db-1.0.0.tgz") != string(db.Archive()) {
		t.Error("what is served is not the vendored copy")
	}
	Lacks(t, a.Get("/charts.example/stable/index.yaml"), "db-1.0.0.tgz")
}

func TestALockLeavesAPushedDependencyToTheStore(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	a := New(t, standIns(up)).Start()
	helm := NewClient(t, "helm3")
	helm.Run("push", helm.Write("own.tgz", upstream.Chart{Name: "own", Version: "1.0.0"}.Archive()), "oci://"+a.Host+"/team", "--plain-http")
	a.Stop()
	up.AddChart("stable", upstream.Chart{Name: "shop", Version: "1.0.0", Dependencies: []upstream.Dependency{
		{Name: "own", Version: "^1", Repository: "oci://" + a.Host + "/team"},
	}}.Archive())
	a.Configure("lock: atoll.lock", stableCharts("shop, images: none"), standIns(up))

	a.Exit(0, Args("lock"), "pins 1 chart and")
	Lacks(t, string(a.Read("atoll.lock")), "own")
	expectReported(t, Decode[Report](t, a.Run("sync", "--json")), "shop:1.0.0 own:1.0.0", "")
}
