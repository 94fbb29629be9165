package e2e

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	onlyAMD64   = "platforms: [linux/amd64]"
	manifestGET = "GET /v2/*/manifests/*"
)

// hub is a Docker Hub with official images app0, app1 and so on, each for four platforms.
type hub struct {
	*upstream.Server
	quota  *upstream.PullQuota
	images []upstream.Artifact
}

// startHub starts one that counts every manifest, which is the harshest reading of its docs.
func startHub(t *testing.T, images int) *hub {
	t.Helper()
	h := &hub{Server: upstream.Start(t), quota: &upstream.PullQuota{Limit: 100, Window: 6 * time.Hour}}
	for i := range images {
		image := upstream.Image{Seed: fmt.Sprint(i)}.Attested("linux/amd64", "linux/arm64", "linux/s390x", "linux/ppc64le")
		h.images = append(h.images, h.Push(fmt.Sprint("library/app", i), "1", image))
	}
	h.RequireBearer("", "")
	h.Script("/v2/*/manifests/*", upstream.Always, h.quota.Enforce)
	return h
}

// countOnlyPlatforms makes indexes and attestations free.
func (h *hub) countOnlyPlatforms() {
	counted := map[string]bool{}
	for _, image := range h.images {
		for _, child := range image.Children {
			counted[child.Digest().String()] = child.Descriptor().Platform.OS == "linux"
		}
	}
	h.quota.Free = func(urlPath string) bool { return !counted[path.Base(urlPath)] }
}

func (h *hub) atoll(t *testing.T, config ...string) *Atoll {
	t.Helper()
	var names []string
	for i := range h.images {
		names = append(names, fmt.Sprintf("app%d:1", i))
	}
	return New(t, append(config, standIns(h.Server), "images: ["+strings.Join(names, ", ")+"]")...)
}

func (h *hub) wantLeft(t *testing.T, pulls int) {
	t.Helper()
	if left, refusals := h.quota.Left(); left != pulls || refusals != 0 {
		t.Errorf("%d pulls are left and %d were refused, want %d and none", left, refusals, pulls)
	}
}

func TestOtherPlatformsComeLastAndTakeAtMostHalfOfAQuota(t *testing.T) {
	t.Parallel()
	h := startHub(t, 12)
	h.quota.Limit = 40
	h.countOnlyPlatforms()
	a := h.atoll(t, onlyAMD64)
	Contains(t, a.Run("sync"), "12 images (12 new)", "docker.io has 20 of 40 pulls in 6h left with no login", "other platforms' manifests of 10 images")
	h.wantLeft(t, 20)
	Contains(t, a.Run("status"), "Quota:", "20 of 40 pulls")

	var wanted []string
	for _, image := range h.images {
		wanted = append(wanted, image.Children[0].Digest().String())
	}
	pulls := slices.DeleteFunc(h.Matching(manifestGET), func(r upstream.Request) bool { return h.quota.Free(r.Path) })
	for _, r := range pulls[:len(wanted)] {
		if !slices.Contains(wanted, path.Base(r.Path)) {
			t.Errorf("%s came before a wanted platform", r)
		}
	}

	// Both sides of an air gap take them for complete.
	a.Run("verify", "--strict")
	a.Run("check")
	a.Run("gc")
	a.Run("export", "all.tar")
	far := New(t, "offline: true", onlyAMD64)
	far.Run("import", a.Dir+"/all.tar")
	far.Run("verify", "--strict")
	NewClient(t, "crane").Run("pull", "--platform", "linux/amd64", far.Start().Host+"/docker.io/library/app9:1", "image.tar")

	// With another platform they are not.
	New(t, standIns(h.Server), "data: "+a.Data(), "images: [app9:1]", "platforms: [linux/arm64]").Exit(1, Args("verify"), "linux/arm64")

	h.ResetTraffic()
	a.Run("sync")
	wantUpstreamCount(t, h.Server, manifestGET, 0)

	for range 2 {
		h.quota.Leave(40)
		a.Run("sync")
	}
	Lacks(t, a.Run("sync"), "other platforms")
	a.Configure("offline: true")
	a.Start()
	for i, image := range h.images {
		for _, child := range image.Children {
			servesBytes(t, a, fmt.Sprintf("/v2/docker.io/library/app%d/manifests/%s", i, child.Digest()), child.Bytes())
		}
	}
}

func TestEachWindowOfAQuotaFinishesImagesAndNoPullIsSpentTwice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config       string
		pullsEach    int
		wantInRemedy string
	}{
		"one platform":  {onlyAMD64, 3, "a login raises it: set credentials for docker.io"},
		"all platforms": {"", 9, "list yours under platforms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := startHub(t, 6)
			a := h.atoll(t, c.config)
			for _, stored := range []int{2, 4, 6} {
				h.quota.Leave(2*c.pullsEach + 1)
				report := Decode[Report](t, a.Try("sync", "--json").Stdout)
				if len(report.Images) != stored || len(report.Failures) != len(h.images)-stored {
					t.Fatalf("%d images are stored, want %d: %+v", len(report.Images), stored, report.Failures)
				}
				for _, failure := range report.Failures {
					Contains(t, failure.Message, "the quota of 100 pulls in 6h at docker.io is spent, and reopens by 20", c.wantInRemedy)
				}
			}
			pulled := map[string]bool{}
			for _, r := range h.Matching(manifestGET) {
				if r.Status == http.StatusOK && pulled[r.Path] {
					t.Errorf("%s was pulled again", r.Path)
				}
				pulled[r.Path] = pulled[r.Path] || r.Status == http.StatusOK
			}
			if _, refused := h.quota.Left(); refused > 2*c.pullsEach {
				t.Errorf("%d requests were refused", refused)
			}
		})
	}
}

func TestADryRunAndALockSpendNoPullThatTheSyncSpendsAgain(t *testing.T) {
	t.Parallel()
	h := startHub(t, 3)
	h.quota.Leave(50)
	a := h.atoll(t, onlyAMD64)
	a.Run("lock", "-o", "atoll.lock")
	h.wantLeft(t, 50)
	for range 2 {
		Contains(t, a.Run("sync", "--dry-run"), "3 images (3 new)")
		h.wantLeft(t, 41)
	}
	Contains(t, a.Run("sync"), "3 images (3 new)")
	h.wantLeft(t, 41)
}

func TestASyncWithNoChangeNeedsNoPull(t *testing.T) {
	t.Parallel()
	h := startHub(t, 1)
	h.Push("library/app0", h.images[0].ReferrersTag()+".sig", upstream.Image{Seed: "signature"}.Build())
	h.Push("library/app0", "", upstream.Referrer(h.images[0], "application/spdx+json", "{}"))
	h.PushChart("charts", bareChart("web", "1.0.0"))
	a := h.atoll(t, chartEntries("oci://docker.io/charts web"))
	a.Run("sync")
	h.quota.Leave(0)
	a.Run("sync")
	h.wantLeft(t, 0)
}

func TestTheDaemonWaitsForAQuotaAndGoesOn(t *testing.T) {
	t.Parallel()
	h := startHub(t, 2)
	h.quota.Limit = 4
	h.quota.Window = time.Second
	h.quota.Refills = true
	h.atoll(t, onlyAMD64).Synced()
	if _, refused := h.quota.Left(); refused > 2 {
		t.Errorf("%d requests were refused", refused)
	}
}

func TestWithItsQuotaSpentTheDaemonSaysSoAndServesWhatCostsNoPull(t *testing.T) {
	t.Parallel()
	h := startHub(t, 1)
	h.quota.Leave(0)
	h.Push("library/tool", "v1.0.0", upstream.Image{Seed: "tool"}.Build())
	unlimited := h.Push("publisher/app", "1", upstream.Image{Seed: "publisher"}.Build())
	h.ClearScript()
	h.Script("/v2/library/*/manifests/*", upstream.Always, h.quota.Enforce)
	a := h.atoll(t, onlyAMD64, "onDemand: [docker.io]").Start()
	a.AwaitSync()
	if wait := time.Until(a.Status().Sync.Next); wait < 10*time.Minute || wait > 15*time.Minute {
		t.Errorf("the next sync is in %s", wait)
	}
	Contains(t, a.Run("status"), "docker.io has 0 of 100 pulls in 6h left with no login, and reopens by")
	Contains(t, a.Get("/"), "0 of 100 pulls")
	metrics := scrape(a)
	reopens := time.Until(time.Unix(int64(metrics[`upstream_rate_limit_reopens_timestamp_seconds{upstream="docker.io"}`]), 0))
	if metrics[`upstream_rate_limit{upstream="docker.io"}`] != 100 || reopens.Round(time.Hour) != 6*time.Hour {
		t.Errorf("the metrics are %v", metrics)
	}

	Contains(t, a.Expect(http.StatusBadGateway, "/v2/docker.io/library/tool/manifests/v1.0.0").Body, "is spent, and reopens by")
	Contains(t, a.Get("/v2/docker.io/library/tool/tags/list"), "v1.0.0")
	wantDigestAt(t, a, "/v2/docker.io/publisher/app/manifests/1", unlimited)
	h.wantLeft(t, 0)

	h.quota.Leave(10)
	a.Get("/v2/docker.io/library/tool/manifests/v1.0.0")
}

func TestPullThroughSpendsPullsOnlyOnWhatClientsRead(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 0s")
	quota := &upstream.PullQuota{Limit: 100, Window: time.Hour}
	up.Script("/v2/*/manifests/*", upstream.Always, quota.Enforce)
	up.Push("listed", "v1.0.0", upstream.Image{Seed: "listed"}.Build())
	for range 3 {
		Lacks(t, a.Get("/v2/registry.example/listed/tags/list"), `"1.0.0"`)
	}
	wantUpstreamCount(t, up, manifestGET, 1)

	for _, seed := range []string{"first", "moved"} {
		index := up.Push("app", "1", upstream.Image{Seed: seed}.Index("linux/amd64", "linux/arm64", "linux/s390x"))
		Eventually(t, "the tag's index", func() bool { return digestAt(a, manifestPath("app", "1")) == index.Digest() })
		a.Get(manifestPath("app", index.Children[0].Digest()))
		a.Get(blobPath("app", index.Children[0].Layers[0]))
		awaitCompleted(t, up, a, "app", index.Children[0])
	}
	wantUpstreamCount(t, up, manifestGET, 1+2+2)

	quota.Leave(0)
	up.Push("app", "alias", upstream.Image{Seed: "moved"}.Index("linux/amd64", "linux/arm64", "linux/s390x"))
	a.Get(manifestPath("app", "alias"))
}

func TestASyncKeepsToThePaceOfAHostThatSendsNoHeaders(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(*upstream.Server){
		// conf/nginx/server-base.conf.jnj and rate-limiting.conf.jnj in https://github.com/quay/quay
		"Quay": func(up *upstream.Server) {
			light := upstream.Rate(50, 10)
			up.Script("/v2/*/manifests/*", upstream.Always, light)
			up.Script("/v2/*/blobs/*", upstream.Always, light)
		},
		// https://docs.aws.amazon.com/AmazonECR/latest/public/public-service-quotas.html, for those with a login
		"ECR Public": func(up *upstream.Server) { up.Script(manifestGET, upstream.Always, upstream.Rate(10, 2)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := startHub(t, 4)
			h.ClearScript()
			limit(h.Server)
			Lacks(t, h.atoll(t, onlyAMD64).Run("sync"), "warning", "other platforms")
			refused := slices.DeleteFunc(h.Requests(), func(r upstream.Request) bool { return r.Status != http.StatusTooManyRequests })
			if len(refused) > len(h.Requests())/5 {
				t.Errorf("%d of %d requests were refused", len(refused), len(h.Requests()))
			}
		})
	}
}

func TestManifestsThatWerePulledOutlastAFailedSyncAndAreNotServed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	up.Script("GET /v2/app/blobs/*", upstream.Always, upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"))
	a := New(t, standIns(up), "images: [registry.example/app:1]")
	a.Exit(1, Args("sync"))
	expectStored(t, a)
	up.ClearScript()
	a.Run("sync")
	wantUpstreamCount(t, up, manifestGET, 3)
}
