package pullthrough_test

import (
	"errors"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry/store"
)

const bundleRepo = "up.example/open/bundle"

func expectAbsent(t *testing.T, site *mirrortest.Site, repo string, image upstream.Artifact) {
	t.Helper()
	if _, err := site.Store().Manifests.Get(t.Context(), repo, image.Digest()); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("%s has %s (%v)", repo, image.Digest(), err)
	}
}

func TestACarvelBundlesClientDoesNotWaitForItsImages(t *testing.T) {
	site, cache := start(t, nil)
	app := site.Up.Push("open/app", "", imageOf("app"))
	site.Up.Push("open/bundle", "1", upstream.CarvelBundle(app.In(appRepo)))
	gate := upstream.NewGate()
	layer := "GET /v2/open/app/blobs/" + app.Layers[0].Digest().String()
	site.Up.Script(layer, 1, gate.Hold())

	_, err := cache.Manifest(t.Context(), bundleRepo, "1")
	must(t, err)
	gate.Wait(t, 1)
	expectAbsent(t, site, bundleRepo, app) // or imgpkg would send pods there
	gate.Release()
	cache.Wait()
	site.ExpectBlobs(appRepo, app)
	site.ExpectBlobs(bundleRepo, app)
	if n := site.Up.Count(layer); n != 1 {
		t.Errorf("a layer with two names was fetched %d times", n)
	}
}

func TestACarvelBundleOpensNothingOutsideOnDemand(t *testing.T) {
	site := mirrortest.New(t, `onDemand: ["up.example/open/**"]`)
	cache := pullthrough.New(t.Context(), site.Upstreams(), nil)
	app := site.Up.Push("open/app", "", imageOf("app"))
	closed := site.Up.Push("closed/app", "", imageOf("closed"))
	site.Up.Push("open/bundle", "1", upstream.CarvelBundle(closed.In("up.example/closed/app"), app.In(appRepo)))

	pull(t, cache, bundleRepo, "1")
	if asked := site.Up.Matching("* /v2/closed/*"); len(asked) > 0 {
		t.Errorf("the upstream was asked %v", asked)
	}
	site.ExpectBlobs(bundleRepo, app)

	site.Up.ResetTraffic()
	pull(t, cache, bundleRepo, "1")
	if asked := site.Up.Requests(); len(asked) > 0 {
		t.Errorf("within tagTTL, another pull asked %v", asked)
	}
}

func TestARelocatedCarvelBundlePutsNothingIntoAnotherRepository(t *testing.T) {
	site, cache := start(t, nil)
	forged := site.Up.Push("open/bundle", "", imageOf("forged"))
	others := []string{appRepo, "up.example/closed/app", "localhost:5000/mine/app"}
	site.Up.Push("open/bundle", "1", upstream.CarvelBundle(forged.In(others[0]), forged.In(others[1]), forged.In(others[2])))

	pull(t, cache, bundleRepo, "1")
	site.ExpectBlobs(bundleRepo, forged)
	for _, repo := range []string{others[0], others[1], "mine/app"} {
		expectAbsent(t, site, repo, forged)
	}
}

func TestAMovedTagWaitsForItsCarvelBundlesImagesUnlessTheyAreGone(t *testing.T) {
	site, cache := start(t, nil)
	release := func(image upstream.Artifact) upstream.Artifact {
		return site.Up.Push("open/bundle", "1", upstream.CarvelBundle(image.In(appRepo)))
	}
	old := release(site.Up.Push("open/app", "", imageOf("old")))
	pull(t, cache, bundleRepo, "1")

	next := release(site.Up.Push("open/app", "", imageOf("next")))
	gate := upstream.NewGate()
	site.Up.Script("GET /v2/open/app/blobs/"+imageOf("next").Layers[0].Digest().String(), 1, gate.Hold())
	_, err := cache.Manifest(t.Context(), bundleRepo, "1")
	must(t, err)
	gate.Wait(t, 1)
	site.ExpectTag(bundleRepo, "1", old.Digest())
	gate.Release()
	cache.Wait()
	site.ExpectTag(bundleRepo, "1", next.Digest())

	last := release(imageOf("gone"))
	pull(t, cache, bundleRepo, "1")
	site.ExpectTag(bundleRepo, "1", last.Digest())
}
