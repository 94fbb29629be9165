package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// expectServedComplete checks that each repository serves all of an artifact, byte for byte.
func expectServedComplete(t *testing.T, a *Atoll, artifact upstream.Artifact, repos ...string) {
	t.Helper()
	for _, repo := range repos {
		expectTagAt(t, a, repo, artifact.Digest().String(), artifact)
		for _, child := range artifact.Children {
			expectTagAt(t, a, repo, child.Digest().String(), child)
		}
		for _, blob := range artifact.Blobs() {
			if a.Get("/v2/"+repo+"/blobs/"+blob.Digest().String()) != string(blob.Bytes()) {
				t.Errorf("%s serves other bytes for %s", repo, blob.Digest())
			}
		}
	}
}

func TestACarvelBundleBringsItsImagesCompleteUnderBothNames(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	app := up.Push("team/app", "", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	// These two were relocated: each is only beside a bundle, and no longer under its own name.
	db, tool := up.Push("bundles/inner", "", seeded("db")), up.Push("bundles/outer", "", seeded("tool"))
	inner := up.Push("bundles/inner", "", upstream.CarvelBundle(db.In("index.docker.io/library/db"), tool.In("docker.io/library/tool")))
	outer := up.Push("bundles/outer", "1", upstream.CarvelBundle(app.In("registry.example/team/app:1"), inner.In("registry.example/bundles/inner")))
	a := New(t, "platforms: [linux/amd64]", "onDemand: []", `images: ["registry.example/bundles/outer:1"]`, standIns(up))

	a.Exit(0, Args("lock -o atoll.lock"), "1 image")
	a.Exit(0, Args("sync --dry-run"), "5 images (5 new)")
	up.ResetTraffic()
	a.Exit(0, Args("sync --lock atoll.lock"), "5 images (5 new)")
	if n := up.Count("GET /v2/team/app/manifests/*"); n != 3 {
		t.Errorf("an index of two was fetched with %d requests for manifests", n)
	}
	a.Synced()
	up.Stop()

	const outerRepo, innerRepo = "registry.example/bundles/outer", "registry.example/bundles/inner"
	expectTagAt(t, a, outerRepo, "1", outer)
	expectServedComplete(t, a, outer, outerRepo)
	expectServedComplete(t, a, app, "registry.example/team/app", outerRepo)
	expectServedComplete(t, a, inner, innerRepo, outerRepo)
	expectServedComplete(t, a, db, "docker.io/library/db", innerRepo, outerRepo)
	expectServedComplete(t, a, tool, "docker.io/library/tool", innerRepo, outerRepo)
	a.Exit(0, Args("verify"), "5 images are complete")

	restore := loseFromStore(t, a, filepath.Join("repositories", outerRepo, "_manifests", "revisions", "sha256", db.Digest().Encoded()))
	a.Exit(1, Args("verify"), "listed image "+db.In("docker.io/library/db")+" in "+outerRepo+": not in the store")
	restore()
	loseFromStore(t, a, blobFolder(app.Children[1].Layers[0].Digest()))
	loseFromStore(t, a, blobFolder(tool.Layers[0].Digest()))
	a.Exit(1, Args("verify"), app.In("registry.example/team/app"), tool.In("docker.io/library/tool"))
}

func TestACarvelBundleThatIsNotCompleteGetsNoTag(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	lost := seeded("lost").In("registry.example/team/lost")
	up.Push("bundle", "lacking", upstream.CarvelBundle(lost))
	up.Push("bundle", "unpinned", upstream.CarvelBundle("registry.example/team/app:1"))
	a := New(t, "onDemand: []", `images: ["registry.example/bundle:lacking", "registry.example/bundle:unpinned"]`, standIns(up)).Start()

	a.Exit(1, Args("sync"), "bundle:lacking: listed image "+lost+": not found upstream", "names registry.example/team/app:1 without a digest")
	a.Expect(404, "/v2/registry.example/bundle/manifests/lacking")
	a.Expect(404, "/v2/registry.example/bundle/manifests/unpinned")
}

// imgpkgPull asks what imgpkg pull -b does for a Carvel bundle that is not relocated, and for none of its images' layers.
func imgpkgPull(t *testing.T, a *Atoll, repo, tag string, bundle upstream.Artifact) {
	t.Helper()
	expectTagAt(t, a, repo, tag, bundle)
	for _, blob := range bundle.Blobs() {
		a.Get("/v2/" + repo + "/blobs/" + blob.Digest().String())
	}
	a.Expect(404, "/v2/"+repo+"/manifests/"+bundle.ReferrersTag()+".image-locations.imgpkg")
}

func TestAPulledThroughCarvelBundleBringsItsImagesAcrossTheGap(t *testing.T) {
	t.Parallel()
	const outerRepo, innerRepo, lackingRepo = "registry.example/bundles/outer", "registry.example/bundles/inner", "registry.example/bundles/lacking"
	up := upstream.Start(t)
	app := up.Push("team/app", "", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	db := up.Push("bundles/inner", "", seeded("db")) // relocated
	inner := up.Push("bundles/inner", "", upstream.CarvelBundle(db.In("docker.io/library/db")))
	outer := up.Push("bundles/outer", "1", upstream.CarvelBundle(app.In("registry.example/team/app"), inner.In(innerRepo)))
	closed := up.Push("library/closed", "", seeded("closed")).In("docker.io/library/closed")
	lacking := up.Push("bundles/lacking", "1", upstream.CarvelBundle(closed))
	near := New(t, "onDemand: [registry.example]", "gc: {grace: 0s}", standIns(up)).Start()

	imgpkgPull(t, near, outerRepo, "1", outer)
	imgpkgPull(t, near, lackingRepo, "1", lacking)
	Eventually(t, "the images come", func() bool {
		return strings.Contains(near.Daemon.Log(), closed+" in "+lackingRepo+": not in the store, and outside onDemand") &&
			!strings.Contains(near.Try("verify").Output(), outerRepo+":1: listed")
	})
	up.Stop()
	near.Run("gc")
	near.Exit(0, Args("verify"), "4 images are complete", lackingRepo+":1: listed image "+closed, "add the Carvel bundle to images")
	expectServedComplete(t, near, app, outerRepo)
	expectServedComplete(t, near, inner, outerRepo)
	expectServedComplete(t, near, db, outerRepo)

	near.Run("record", "-o", "pulled.yaml")
	Contains(t, string(near.Read("pulled.yaml")), outerRepo+":1")
	Lacks(t, string(near.Read("pulled.yaml")), "sha256")

	near.Exit(0, Args("export all.tar"), lackingRepo+":1: it is left out, since it lacks an image: listed image "+closed)
	far := New(t, "offline: true")
	carry(t, near, far, "all.tar")
	far.Run("import", "all.tar")
	far.Run("verify", "--strict")
	imgpkgPull(t, far.Start(), outerRepo, "1", outer)
	Lacks(t, far.Run("inventory"), "image-locations")
	expectServedComplete(t, far, app, outerRepo, "registry.example/team/app")
	expectServedComplete(t, far, db, outerRepo, innerRepo)
}
