//go:build cluster

package cluster

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func pagesAtReplicas(t *testing.T, root string) {
	up := upstream.Start(t)
	addWebChart(up)
	f := newFleet(t, root, wantsWebChart, standingIn(up))
	f.leader.Synced()
	f.a.Start()
	const chart, image = "/ui/charts/charts.example/stable/web", "/ui/images/registry.example/web"
	expectAnswers := func(overview ...string) {
		t.Helper()
		Eventually(t, "the verdict", func() bool {
			return Decode[struct{ Verdict string }](t, f.a.Get("/api/v1/charts/charts.example/stable/web")).Verdict == "ready"
		})
		var page string
		Eventually(t, "the check", func() bool {
			page = f.a.Get("/?since=2000-01-01T00:00:00Z")
			return strings.Contains(page, "</code> passes")
		})
		Contains(t, page, append(overview, "2 charts", S3Bucket+"/"+root)...)
		Contains(t, f.a.Get(chart), "Ready to install", "oci://"+f.a.Host+"/charts.example/stable/web")
		Contains(t, f.a.Get(image), "<b>web</b> 1.0.0")
		Contains(t, f.a.Get("/ui/sources")+f.a.Get("/ui/signers")+f.a.Get("/ui/misses"), "No sources yet", "under a rule", "got all that they asked for")
		Contains(t, f.a.Get("/ui/connect"), "BEGIN CERTIFICATE")
	}
	expectAnswers("Atoll is healthy", "atoll sync")

	f.leader.Stop()
	expectAnswers("1 problem needs attention", "cannot reach its leader", "until the leader is back")
	Lacks(t, f.a.Get("/"), "atoll sync")

	f.a.door.Shut()
	Eventually(t, "the outage", func() bool { return f.a.Do(http.MethodGet, "/readyz", "").Status == http.StatusServiceUnavailable })
	for _, path := range []string{"/", chart, image, "/api/v1/charts"} {
		Contains(t, f.a.Expect(http.StatusServiceUnavailable, path).Body, "the S3 storage is unavailable")
	}
	f.a.Get("/ui/static/base.css")
}
