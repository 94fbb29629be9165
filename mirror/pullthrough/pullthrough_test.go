package pullthrough_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry/store"
)

const appRepo = "up.example/open/app"

var must = mirrortest.Must

func imageOf(seed string) upstream.Artifact { return upstream.Image{Seed: seed}.Build() }

// start returns a cache that may fetch under up.example/open, and checks a tag at each pull.
func start(t *testing.T, held pullthrough.Held) (*mirrortest.Site, *pullthrough.Cache) {
	site := mirrortest.New(t, "onDemand: [\"up.example/open/**\"]\ntagTTL: 0s")
	cache := pullthrough.New(t.Context(), site.Upstreams(), held)
	t.Cleanup(cache.Wait)
	return site, cache
}

// pull asks for a manifest, and waits for all that this sets off.
func pull(t *testing.T, cache *pullthrough.Cache, repo, reference string) digest.Digest {
	t.Helper()
	d, err := cache.Manifest(t.Context(), repo, reference)
	must(t, err)
	cache.Wait()
	return d
}

func TestAPulledImageIsCompletedInTheBackground(t *testing.T) {
	site, cache := start(t, nil)
	app := site.Up.Push("open/app", "1", upstream.Image{Seed: "app", Layers: 3}.Build())
	if d := pull(t, cache, appRepo, "1"); d != app.Digest() {
		t.Errorf("got %s, want %s", d, app.Digest())
	}
	site.ExpectTag(appRepo, "1", app.Digest())
	site.ExpectBlobs(appRepo, app)
	if record, err := site.Store().Manifests.Record(t.Context(), appRepo, app.Digest()); err != nil || record.Origin != store.PulledThrough {
		t.Errorf("the record is %+v (%v)", record, err)
	}
}

func TestNothingOutsideOnDemandIsAskedFor(t *testing.T) {
	site, cache := start(t, nil)
	app := site.Up.Push("closed/app", "1", imageOf("app"))
	const repo = "up.example/closed/app"
	errs := map[string]error{"referrers": cache.Referrers(t.Context(), repo, app.Digest())}
	_, errs["a tag"] = cache.Manifest(t.Context(), repo, "1")
	_, errs["a digest"] = cache.Manifest(t.Context(), repo, app.Digest().String())
	_, errs["a blob"] = cache.Blob(t.Context(), repo, app.Config.Digest())
	_, errs["a size"] = cache.BlobSize(t.Context(), repo, app.Config.Digest())
	_, errs["tags"] = cache.Tags(t.Context(), repo)
	_, errs["an index"] = cache.Charts(t.Context(), "up.example/closed")
	for asked, err := range errs {
		if !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s gives %v", asked, err)
		}
	}
	if requests := site.Up.Requests(); len(requests) > 0 {
		t.Errorf("the upstream was asked %v", requests)
	}
}

func TestAClientLearnsWhoseFaultAFailureIs(t *testing.T) {
	site, cache := start(t, nil)
	for want, fault := range map[problem.Kind]upstream.Fault{
		problem.NotStored: upstream.Status(http.StatusNotFound),
		problem.Denied:    upstream.Status(http.StatusForbidden),
		problem.Failed:    mirrortest.Outage(),
	} {
		site.Up.Script("*/manifests/"+string(want), upstream.Always, fault)
		if _, err := cache.Manifest(t.Context(), appRepo, string(want)); problem.KindOf(err) != want {
			t.Errorf("got %v of the kind %q, want %q", err, problem.KindOf(err), want)
		}
	}
}

func TestAStoredTagIsServedWhenItsUpstreamFailsOrDropsIt(t *testing.T) {
	site, cache := start(t, nil)
	app := site.Up.Push("open/app", "1", imageOf("app"))
	pull(t, cache, appRepo, "1")
	for _, fault := range []upstream.Fault{mirrortest.Outage(), upstream.Status(http.StatusNotFound)} {
		site.Up.ClearScript()
		site.Up.Script("*", upstream.Always, fault)
		if d := pull(t, cache, appRepo, "1"); d != app.Digest() {
			t.Errorf("got %s, want %s", d, app.Digest())
		}
	}
}

func TestAMovedTagFollowsOnlyOnceItsImageIsComplete(t *testing.T) {
	site, cache := start(t, nil)
	old := site.Up.Push("open/app", "1", imageOf("old"))
	pull(t, cache, appRepo, "1")
	next := site.Up.Push("open/app", "1", imageOf("next"))
	site.Up.Script("*/blobs/"+next.Layers[0].Digest().String(), upstream.Always, upstream.Status(http.StatusNotFound))
	pull(t, cache, appRepo, "1")
	site.ExpectTag(appRepo, "1", old.Digest())

	site.Up.ClearScript()
	pull(t, cache, appRepo, "1")
	site.ExpectTag(appRepo, "1", next.Digest())
	site.ExpectBlobs(appRepo, next)
}

func TestAHeldTagGetsItsPinAndIsNeverChecked(t *testing.T) {
	pinned := imageOf("pinned")
	site, cache := start(t, func(string, string) (digest.Digest, bool) { return pinned.Digest(), true })
	site.Up.Push("open/app", "", pinned)
	site.Up.Push("open/app", "1", imageOf("current"))
	for range 2 {
		if d := pull(t, cache, appRepo, "1"); d != pinned.Digest() || site.Up.Count("*/manifests/1") > 0 {
			t.Errorf("got %s, after %v", d, site.Up.Requests())
		}
	}
}

func TestABlobIsRelayedAndADamagedOneNeverEnds(t *testing.T) {
	site, cache := start(t, nil)
	app := site.Up.Push("open/app", "1", upstream.Image{Seed: "app", Layers: 2}.Build())
	site.Up.Script("*/blobs/"+app.Layers[1].Digest().String(), upstream.Always, upstream.Corrupt())
	read := func(layer upstream.Blob) ([]byte, error) {
		blob, err := cache.Blob(t.Context(), appRepo, layer.Digest())
		if err != nil {
			return nil, err
		}
		defer blob.Close()
		return io.ReadAll(blob)
	}
	if content, err := read(app.Layers[0]); err != nil || !bytes.Equal(content, app.Layers[0].Bytes()) {
		t.Errorf("%d bytes came (%v)", len(content), err)
	}
	if content, err := read(app.Layers[1]); err == nil || len(content) == len(app.Layers[1].Bytes()) {
		t.Errorf("%d damaged bytes came (%v)", len(content), err)
	}
}

func TestAPulledChartOpensItsDependencyAndNothingBesideIt(t *testing.T) {
	site, cache := start(t, nil)
	web := upstream.Chart{Name: "web", Version: "1.0.0", Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "oci://up.example/closed"}}}
	site.Up.PushChart("open", web.Archive())
	db := site.Up.PushChart("closed", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	site.Up.PushChart("closed", upstream.Chart{Name: "other", Version: "1.0.0"}.Archive())

	pull(t, cache, "up.example/open/web", "1.0.0")
	if d := pull(t, cache, "up.example/closed/db", "1.0.0"); d != db.Digest() {
		t.Errorf("got %s, want %s", d, db.Digest())
	}
	if _, err := cache.Manifest(t.Context(), "up.example/closed/other", "1.0.0"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("another chart gives %v", err)
	}
}
