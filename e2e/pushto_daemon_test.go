package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func outage(w http.ResponseWriter, _ *http.Request) bool {
	w.Header().Set("Retry-After", "3600")
	w.WriteHeader(http.StatusServiceUnavailable)
	return true
}

func TestPushToFollowsEachSyncAndImportAndIsRetried(t *testing.T) {
	t.Parallel()
	up, site := upstream.Start(t), startSiteRegistry(t)
	first := up.Push("app", "1", upstream.Image{Seed: "first"}.Build())
	pushTo := func(path string) string {
		return fmt.Sprintf("upstreams: {registry.example: {url: %q}, %q: {url: \"http://%[2]s\"}}\npushTo: [%q]", up.URL(), site.Host, site.mirror()+path)
	}
	outside := New(t, pushTo("/outside"), "images: [registry.example/app:1]")
	site.intercept(outage)
	failed := outside.Exit(1, Args("sync --json"), "the sync is done; the push for pushTo has failed", "503")
	if report := Decode[Report](t, failed.Stdout); len(report.Images) != 1 || len(report.Failures) != 0 {
		t.Errorf("the failed push has changed the sync's result: %+v", report)
	}
	outside.Exit(0, Args("status"), "Last push:", "1 failure", "error: push to "+site.mirror())
	outside.Run("export", "first.tar")

	inside := New(t, pushTo("/inside"), "offline: true", "inbox: inbox")
	inside.Write("inbox/first.tar", outside.Read("first.tar"))
	inside.Start()
	failures := func(n int) func() bool {
		return func() bool {
			return strings.Contains(inside.Get("/metrics"), fmt.Sprintf("atoll_push_failures{to=%q} %d", site.mirror()+"/inside", n))
		}
	}
	Eventually(t, "the import", func() bool { return inside.Has("/v2/registry.example/app/manifests/1") })
	Eventually(t, "the failed push", failures(1))
	site.intercept(nil)
	Eventually(t, "the retry", func() bool { return failures(0)() && site.get("inside/registry.example/app/manifests/1") != "" })

	second := up.Push("app", "1", upstream.Image{Seed: "second"}.Build())
	outside.Synced()
	Eventually(t, "the push after a scheduled sync", func() bool { return site.get("outside/registry.example/app/manifests/1") == string(second.Bytes()) })
	outside.Run("export", "second.tar")
	inside.Exit(0, []string{"import", inside.Write("second.tar", outside.Read("second.tar"))}, "/inside/registry.example/app:1 from "+first.Digest().String())
	site.expect("inside/registry.example/app", "1", second)
}

func TestPushToAnotherAtollUsesItsReferrersAPIAndNeverLoops(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("app", "1", upstream.Image{Seed: "app"}.Build())
	sbom := up.Push("app", "", upstream.Referrer(image, "application/spdx+json", "parts"))
	up.Push("app", image.ReferrersTag(), upstream.Index(sbom))
	up.DisableReferrers()
	other := New(t, "offline: true").Start()
	site := inFrontOf(t, other.Host)
	reach := fmt.Sprintf("upstreams: {registry.example: {url: %q}, %q: {url: \"http://%[2]s\"}}", up.URL(), site.Host)
	a := New(t, reach, "images: [registry.example/app:1]").Synced()

	a.Run("push", site.mirror())
	site.expect("registry.example/app", "1", image)
	Contains(t, site.get("registry.example/app/referrers/"+image.Digest().String()), sbom.Digest().String())
	Lacks(t, strings.Join(site.takeWrites(), "\n"), "manifests/"+image.ReferrersTag())

	a.Reload(reach, fmt.Sprintf(`images: [registry.example/app:1, "%s/mirror/registry.example/app:1"]`, site.Host))
	a.Run("sync")
	a.Exit(0, []string{"push", site.mirror()}, "what was mirrored from there is not pushed back")
	site.expectNoWrites("after a sync from there")

	a.Exit(1, inFrontOf(t, a.Host).push(), "this is the Atoll that is pushing")
}
