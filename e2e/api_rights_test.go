package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// verified returns an answer of the API once its verdict is known, asking again as the manual says.
func verified(t *testing.T, a *Atoll, path string, headers ...string) (body string) {
	t.Helper()
	since := ""
	Eventually(t, "the verdict", func() bool {
		body = a.Get("/api/v1/"+path+"?since="+url.QueryEscape(since), headers...)
		answer := Decode[struct{ Verdict, Since string }](t, body)
		since = answer.Since
		return answer.Verdict != "checking"
	})
	return body
}

func TestSourcesSignersQuotasAndTheAuditLogFollowTheRules(t *testing.T) {
	t.Parallel()
	up, key := upstream.Start(t), upstream.NewKey()
	up.PushSigned("web", "1", seeded("open"), key)
	up.PushSigned("hidden", "1", seeded("hidden"), key)
	up.Script("/v2/*/manifests/*", upstream.Always, (&upstream.PullQuota{Limit: 100, Window: time.Hour}).Enforce)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	config := []string{standIns(up), keyRule, "sources: [./site]", "images: [registry.example/hidden:1]"}
	a := trusting(t, key, config...).WriteUsers("dev", "ops", "ann")
	siteFiles{"web.yaml": documents(helmRepository, helmRelease("web", "web", "1.0.0"))}.writeTo(a, "site")
	a.Synced().Reload(append(config, "offline: true", "auth: {htpasswd: users, admin: [ops], rules: [{match: registry.example/hidden, pull: [ann]}]}")...)
	a.Expect(http.StatusNotFound, "/v2/registry.example/hidden/manifests/2", Basic("ann"))

	seenBy := func(user string) (all string) {
		for _, path := range Args("signers misses images?q=" + seeded("hidden").Digest().String()) {
			all += a.Get("/api/v1/"+path, Basic(user))
		}
		Eventually(t, "the paths", func() bool {
			return !askAPI[struct{ Tracing bool }](t, a, "images/registry.example/web", Basic(user)).Tracing
		})
		return all + a.Get("/api/v1/images/registry.example/web", Basic(user)) + verified(t, a, "overview", Basic(user))
	}
	private := []string{"registry.example/hidden:1", "registry.example/hidden:2", `"from":"site/web.yaml:6"`, `"remaining"`}
	Contains(t, seenBy("ann"), private...)
	Contains(t, seenBy("dev"), `"name":"registry.example/web:1"`, "cosign.pub", `"verdict":"ready"`)
	Lacks(t, seenBy("dev"), append(private, "hidden", "site/web", "atoll.yaml")...)
	Lacks(t, a.Get("/", Basic("dev"))+a.Get("/ui/charts/charts.example/stable/web", Basic("dev")), a.Dir, "/ui/sources")
	Contains(t, verified(t, a, "sources", Basic("ann")), `"name":"site"`, `"verdict":"ready"`)
	a.Expect(http.StatusForbidden, "/api/v1/sources", Basic("dev"))
	a.Expect(http.StatusForbidden, "/api/v1/audit", Basic("ann"))
	const asBrowser = "Accept: text/html"
	Contains(t, a.Expect(http.StatusForbidden, "/ui/audit", Basic("ann"), asBrowser).Body, "<h1>You may not see this page", "is no admin")
	mistyped := a.Expect(http.StatusUnauthorized, "/ui/audit", BasicWith("ops", "mistyped"), asBrowser)
	Contains(t, mistyped.Header.Get("WWW-Authenticate")+mistyped.Body, "Basic realm", "<h1>This page needs a login", "wrong user name or password")
	Lacks(t, mistyped.Body, "<nav", a.Dir)

	type log struct {
		Items []AuditLine
		Older string
	}
	var paged []AuditLine
	for page := (log{Older: time.Now().UTC().Format(time.RFC3339Nano)}); page.Older != ""; {
		page = askAPI[log](t, a, "audit?limit=2&before="+url.QueryEscape(page.Older), Basic("ops"))
		for _, line := range page.Items {
			paged = append([]AuditLine{line}, paged...)
		}
	}
	expectPrinted(t, paged, fmt.Sprint(Decode[AuditLog](t, a.Run("audit", "--json")).Lines))

	// Only a reading of the source shows that the chart now needs another image.
	siteFiles{"web.yaml": documents(helmRepository, helmRelease("web", "web", "1.0.0", "values: {image: registry.example/web:2}"))}.writeTo(a, "site")
	a.Exit(1, Args("verify web"), "web:2")
	for _, page := range Args("overview sources") {
		Contains(t, verified(t, a, page, Basic("ann")), `"verdict":"incomplete"`, "web:2")
	}
	chart := checkedChart(t, a, "charts.example/stable/web", Basic("ann"))
	Contains(t, chart.Verdict+fmt.Sprint(chart.Problems), "incomplete", "web:2")
}
