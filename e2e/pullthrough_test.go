package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const onDemandBoth = "onDemand: [registry.example, charts.example]"

// startPullThrough starts an upstream, and an empty Atoll that pulls through from it.
func startPullThrough(t *testing.T, config ...string) (*upstream.Server, *Atoll) {
	t.Helper()
	up := upstream.Start(t)
	return up, New(t, append(config, onDemandBoth, standIns(up))...).Start()
}

// manifestPath and blobPath return paths at Atoll for a repository of registry.example.
func manifestPath[R ~string](repo string, reference R) string {
	return "/v2/registry.example/" + repo + "/manifests/" + string(reference)
}

func blobPath(repo string, blob upstream.Blob) string {
	return "/v2/registry.example/" + repo + "/blobs/" + blob.Digest().String()
}

// blobGETs is the pattern for an upstream's downloads of a blob.
func blobGETs(blob upstream.Blob) string { return "GET /v2/*/blobs/" + blob.Digest().String() }

func digestAt(a *Atoll, path string) digest.Digest { return digest.FromString(a.Get(path)) }

func wantDigestAt(t *testing.T, a *Atoll, path string, want upstream.Artifact) {
	t.Helper()
	if got := digestAt(a, path); got != want.Digest() {
		t.Errorf("%s is %s, want %s", path, got, want.Digest())
	}
}

func wantUpstreamCount(t *testing.T, up *upstream.Server, pattern string, want int) {
	t.Helper()
	if got := up.Count(pattern); got != want {
		t.Errorf("the upstream had %d of %s, want %d: %v", got, pattern, want, up.Requests())
	}
}

// awaitCompleted waits for Atoll to fetch an image's blobs unasked, and for it to store them.
func awaitCompleted(t *testing.T, up *upstream.Server, a *Atoll, repo string, image upstream.Artifact) {
	t.Helper()
	for _, blob := range image.Blobs() {
		Eventually(t, "the download of "+blob.Digest().String(), func() bool { return up.Count(blobGETs(blob)) > 0 })
		a.Get(blobPath(repo, blob)) // its last byte comes once it is stored
	}
}

func TestAManifestIsAnsweredBeforeItsLayersAndWorksOfflineLater(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	image, gate := up.Push("app", "1", upstream.Image{Seed: "app", Layers: 3}.Build()), upstream.NewGate()
	up.Script("GET /v2/*/blobs/*", upstream.Always, gate.Hold())

	wantDigestAt(t, a, manifestPath("app", "1"), image)
	gate.Release()
	a.Get(blobPath("app", image.Layers[2])) // the client has the others
	awaitCompleted(t, up, a, "app", image)
	wantUpstreamCount(t, up, "GET /v2/app/blobs/*", len(image.Blobs()))

	a.Stop()
	up.Stop()
	a.Start()
	NewClient(t, "crane").Run("validate", "--remote", a.Host+"/registry.example/app:1")
	Contains(t, a.Expect(http.StatusBadGateway, manifestPath("app", "2")).Body, "registry.example")
}

func TestOnlyThePlatformsAskedForAreCompleted(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "platforms: [linux/ppc64le]")
	for name, c := range map[string]struct {
		reads       []int
		layerOf     int // the platform that the client fetches a layer of, or -1
		wantedChild int
	}{
		"kubelet":         {reads: []int{1}, layerOf: -1, wantedChild: 1},
		"ctr":             {reads: []int{0, 1, 2}, layerOf: 1, wantedChild: 1},
		"ctr-with-layers": {reads: []int{0, 1, 2}, layerOf: -1, wantedChild: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index := up.Push(name, "1", upstream.Image{Seed: name, Layers: 2}.Index("linux/amd64", "linux/s390x", "linux/ppc64le"))
			a.Get(manifestPath(name, "1"))
			for _, child := range index.Children {
				Eventually(t, "every platform's config", func() bool { return up.Count(blobGETs(child.Config)) > 0 })
			}
			for _, child := range c.reads {
				a.Get(manifestPath(name, index.Children[child].Digest()))
			}
			if c.layerOf >= 0 {
				a.Get(blobPath(name, index.Children[c.layerOf].Layers[0]))
			}
			awaitCompleted(t, up, a, name, index.Children[c.wantedChild])

			// Reads are judged in turn, so once a later one has been, so have these.
			later := up.Push(name, "later", upstream.Image{Seed: name + " later"}.Index("linux/amd64", "linux/s390x"))
			a.Get(manifestPath(name, "later"))
			a.Get(manifestPath(name, later.Children[0].Digest()))
			awaitCompleted(t, up, a, name, later.Children[0])

			for i, child := range index.Children {
				wantUpstreamCount(t, up, "GET /v2/*/manifests/"+child.Digest().String(), 1)
				wantUpstreamCount(t, up, blobGETs(child.Config), 1)
				for _, layer := range child.Layers {
					if i != c.wantedChild {
						wantUpstreamCount(t, up, blobGETs(layer), 0)
					}
				}
			}
		})
	}
}

func TestWhatWasRemovedFromTheStoreIsFetchedAndCompletedAgain(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("app", "1", upstream.Image{Seed: "app", Layers: 2}.Build())
	signature := up.Push("app", "", upstream.Referrer(image, "application/example.signature", "signed"))
	a := New(t, onDemandBoth, "gc: {grace: 0s}", "upstreams: {registry.example: {allowPush: true, url: '"+up.URL()+"'}}").Start()
	for range 2 {
		up.ResetTraffic()
		wantDigestAt(t, a, manifestPath("app", "1"), image)
		Eventually(t, "the signature", func() bool {
			return strings.Contains(a.Get("/v2/registry.example/app/referrers/"+image.Digest().String()), signature.Digest().String())
		})
		awaitCompleted(t, up, a, "app", image)

		a.Do(http.MethodDelete, manifestPath("app", signature.Digest()), "")
		a.Do(http.MethodDelete, manifestPath("app", image.Digest()), "")
		Eventually(t, "the layers to be collected", func() bool {
			a.Run("gc")
			return a.Do(http.MethodHead, blobPath("app", image.Layers[0]), "").Status == http.StatusNotFound &&
				a.Do(http.MethodHead, blobPath("app", image.Layers[1]), "").Status == http.StatusNotFound &&
				a.Do(http.MethodHead, blobPath("app", image.Config), "").Status == http.StatusNotFound
		})
	}
}

func TestWithinTagTTLTheUpstreamIsNotAskedAgain(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 1h")
	old := up.Push("app", "1", upstream.Image{Seed: "old"}.Build())
	wantDigestAt(t, a, manifestPath("app", "1"), old)
	up.Push("app", "1", upstream.Image{Seed: "new"}.Build())
	wantDigestAt(t, a, manifestPath("app", "1"), old)
	wantUpstreamCount(t, up, "/v2/app/manifests/*", 1)

	for _, missing := range []string{
		manifestPath("app", "none"), manifestPath("app", digest.FromString("none")),
		blobPath("app", upstream.NewBlob("", []byte("none"))), "/charts.example/none/index.yaml", "/v2/registry.example/none/tags/list",
	} {
		a.Expect(http.StatusNotFound, missing)
		asked := up.Count("/*none*") + up.Count("/*"+digest.FromString("none").String())
		a.Expect(http.StatusNotFound, missing)
		if again := up.Count("/*none*") + up.Count("/*"+digest.FromString("none").String()); again != asked {
			t.Errorf("%s was asked for again", missing)
		}
	}
}

func TestAfterTagTTLATagIsCheckedAgain(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 1ms")
	pulled := func(t *testing.T, repo string) upstream.Artifact {
		t.Parallel()
		image := up.Push(repo, "1", upstream.Image{Seed: repo}.Build())
		a.Get(manifestPath(repo, "1"))
		awaitCompleted(t, up, a, repo, image)
		return image
	}
	// servesWhileChecked asks for the tag until Atoll has sent the upstream n more HEADs.
	servesWhileChecked := func(t *testing.T, repo string, want upstream.Artifact, n int) {
		heads := "HEAD /v2/" + repo + "/manifests/1"
		n += up.Count(heads)
		Eventually(t, "checks of the tag", func() bool {
			wantDigestAt(t, a, manifestPath(repo, "1"), want)
			return up.Count(heads) >= n
		})
	}
	t.Run("by HEAD alone if it is the same", func(t *testing.T) {
		servesWhileChecked(t, "same", pulled(t, "same"), 2)
		wantUpstreamCount(t, up, "GET /v2/same/manifests/*", 1)
	})
	t.Run("and is still served if it was removed", func(t *testing.T) {
		image := pulled(t, "removed")
		up.Untag("removed", "1")
		servesWhileChecked(t, "removed", image, 2)
	})
	t.Run("and is still served if the upstream refuses", func(t *testing.T) {
		image := pulled(t, "refused")
		up.Script("/v2/refused/*", upstream.Always, upstream.Status(http.StatusForbidden))
		servesWhileChecked(t, "refused", image, 2)
	})
	t.Run("and follows a move", func(t *testing.T) {
		pulled(t, "moved")
		next := up.Push("moved", "1", upstream.Image{Seed: "next"}.Build())
		Eventually(t, "the new image", func() bool { return digestAt(a, manifestPath("moved", "1")) == next.Digest() })
		awaitCompleted(t, up, a, "moved", next)
		up.Untag("moved", "1") // from now on only the store's tag can answer
		Eventually(t, "the store's tag to move", func() bool { return digestAt(a, manifestPath("moved", "1")) == next.Digest() })
		servesWhileChecked(t, "moved", next, 2)
	})
	t.Run("and keeps the old image if the new one cannot be had", func(t *testing.T) {
		old := pulled(t, "broken")
		up.Script("GET /v2/broken/blobs/*", upstream.Always, upstream.Status(http.StatusForbidden))
		up.Push("broken", "1", upstream.Image{Seed: "broken next"}.Build())
		Eventually(t, "the move to fail", func() bool {
			a.Get(manifestPath("broken", "1"))
			return strings.Contains(a.Daemon.Log(), "a moved tag keeps its old image")
		})
		up.Untag("broken", "1")
		Eventually(t, "the old image", func() bool { return digestAt(a, manifestPath("broken", "1")) == old.Digest() })
	})
	t.Run("and is found once it appears", func(t *testing.T) {
		a.Expect(http.StatusNotFound, manifestPath("late", "1"))
		up.Push("late", "1", upstream.Image{Seed: "late"}.Build())
		Eventually(t, "the tag", func() bool { return a.Has(manifestPath("late", "1")) })
	})
}

func TestAHangingUpstreamHoldsUpNothingThatIsCached(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 1ms")
	image := up.Push("app", "1", upstream.Image{Seed: "app"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.2.3"}.Archive())
	cached := map[string]string{
		manifestPath("app", "1"):                                        image.Config.Digest().String(),
		blobPath("app", image.Config):                                   "amd64",
		"/v2/registry.example/app/tags/list":                            `"1"`,
		"/v2/registry.example/app/referrers/" + image.Digest().String(): "manifests",
		"/charts.example/stable/web-1.2.3.tgz":                          "",
		"/charts.example/stable/index.yaml":                             "web-1.2.3.tgz",
		"/v2/charts.example/stable/web/manifests/1.2":                   "helm",
		"/v2/charts.example/stable/web/tags/list":                       "1.2.3",
	}
	for path := range cached {
		a.Get(path)
	}
	awaitCompleted(t, up, a, "app", image)

	// Atoll gives up on a request only to send it again, so one of each shows that nobody waited for that.
	up.Script("/*", upstream.Always, upstream.Hang())
	for _, restarted := range []bool{false, true} {
		if restarted {
			a.Stop()
			up.ResetTraffic()
			a.Start()
		}
		var clients sync.WaitGroup
		for path, want := range cached {
			clients.Go(func() { Contains(t, a.Get(path)+a.Get(path), want) })
		}
		clients.Wait()
	}
	for _, pattern := range []string{"/v2/app/manifests/1", "/v2/app/tags/list", "/stable/index.yaml"} {
		Eventually(t, pattern, func() bool { return up.Count(pattern) > 0 })
		wantUpstreamCount(t, up, pattern, 1)
	}
}

func TestAnUpstreamsErrorIsNeitherCachedNorPassedOnAsNotFound(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 1h")
	faults := map[string]struct {
		fault  upstream.Fault
		status int
	}{
		// A Retry-After past the limit spares the test Atoll's retries.
		"busy":    {upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"), http.StatusBadGateway},
		"refused": {upstream.Status(http.StatusForbidden), http.StatusForbidden},
	}
	for name, c := range faults {
		image := up.Push(name, "1", upstream.Image{Seed: name}.Build())
		up.AddChart(name+"-index", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
		up.AddChart(name+"-file", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
		up.PushChart(name+"-v", upstream.Chart{Name: "web", Version: "v1.0.0"}.Archive())
		paths := []string{
			blobPath(name, image.Layers[0]), manifestPath(name, image.Digest()), manifestPath(name, "1"),
			"/v2/registry.example/" + name + "/tags/list", manifestPath(name+"-v/web", "1.0.0"),
			"/charts.example/" + name + "-index/index.yaml", "/charts.example/" + name + "-file/web-1.0.0.tgz",
		}
		if name != "refused" { // which is also how a registry says that it has no index
			paths = append(paths, "/v2/charts.example/"+name+"-index/web/manifests/1.0.0", "/v2/charts.example/"+name+"-index/web/tags/list")
		}
		for _, pattern := range []string{"/v2/" + name + "/*", "/" + name + "-index/*", "/" + name + "-file/*.tgz", "/v2/" + name + "-v/web/manifests/v*"} {
			up.Script(pattern, upstream.Always, c.fault)
		}
		for _, path := range paths {
			Contains(t, a.Expect(c.status, path).Body, up.Host(), "answered")
		}
		up.ClearScript()
		for _, path := range paths {
			a.Get(path)
		}
	}
}
