package e2e

import (
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// carvelBundle returns a bundle that lists images, as imgpkg push makes it.
func carvelBundle(images ...string) upstream.Artifact {
	list := "apiVersion: imgpkg.carvel.dev/v1alpha1\nkind: ImagesLock\nimages:\n"
	for _, image := range images {
		list += "- image: " + image + "\n  annotations: {kbld.carvel.dev/id: x}\n"
	}
	return upstream.Image{Docker: true, Labels: map[string]string{"dev.carvel.imgpkg.bundle": "true"}, Files: map[string]string{".imgpkg/images.yml": list}}.Build()
}

func byDigest(repo string, a upstream.Artifact) string { return repo + "@" + a.Digest().String() }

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
	inner := up.Push("bundles/inner", "", carvelBundle(byDigest("index.docker.io/library/db", db), byDigest("docker.io/library/tool", tool)))
	outer := up.Push("bundles/outer", "1", carvelBundle(byDigest("registry.example/team/app:1", app), byDigest("registry.example/bundles/inner", inner)))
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
	a.Exit(1, Args("verify"), "listed image "+byDigest("docker.io/library/db", db)+" in "+outerRepo+": not in the store")
	restore()
	loseFromStore(t, a, blobFolder(app.Children[1].Layers[0].Digest()))
	loseFromStore(t, a, blobFolder(tool.Layers[0].Digest()))
	a.Exit(1, Args("verify"), byDigest("registry.example/team/app", app), byDigest("docker.io/library/tool", tool))
}

func TestACarvelBundleThatIsNotCompleteGetsNoTag(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	lost := byDigest("registry.example/team/lost", seeded("lost"))
	up.Push("bundle", "lacking", carvelBundle(lost))
	up.Push("bundle", "unpinned", carvelBundle("registry.example/team/app:1"))
	a := New(t, "onDemand: []", `images: ["registry.example/bundle:lacking", "registry.example/bundle:unpinned"]`, standIns(up)).Start()

	a.Exit(1, Args("sync"), "bundle:lacking: listed image "+lost+": not found upstream", "names registry.example/team/app:1 without a digest")
	a.Expect(404, "/v2/registry.example/bundle/manifests/lacking")
	a.Expect(404, "/v2/registry.example/bundle/manifests/unpinned")
}
