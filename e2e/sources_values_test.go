package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// siteThatLacksASecret installs a chart of one template, with values from a Secret that no source has.
func siteThatLacksASecret(t *testing.T, template string) (*Atoll, *upstream.Server) {
	t.Helper()
	up := upstream.Start(t)
	chart := upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"templates/main.yaml": template}}
	up.AddChart("stable", chart.Archive())
	pushImages(up, "web:1", "web:7")
	a := New(t, "sources: [site]", standIns(up))
	siteFiles{
		"repository.yaml": helmRepository,
		"web.yaml":        helmRelease("web", "web", "1.0.0", "valuesFrom: [{kind: Secret, name: absent}]"),
	}.writeTo(a, "site")
	return a, up
}

func TestAPasswordFromAnAbsentSecretDoesNotFailItsRelease(t *testing.T) {
	t.Parallel()
	const password = `      args: [{{ required "give a password" .Values.auth.password }}]`
	a, _ := siteThatLacksASecret(t, podManifest("web", "registry.example/web:1")+password)
	for _, report := range []Report{syncAndReport(t, a, 0), verifyAndReport(t, a, 0)} {
		expectSynced(t, report, "charts.example/stable/web:1.0.0", "registry.example/web:1")
	}
	a.Exit(0, Args("verify"), "a placeholder for auth.password")
}

func TestATagFromAnAbsentSecretIsUnresolvedUntilVarsGiveIt(t *testing.T) {
	t.Parallel()
	a, up := siteThatLacksASecret(t, podManifest("web", `registry.example/web:{{ required "give a tag" .Values.image.tag }}`))
	for _, command := range Args("sync verify") {
		a.Exit(1, Args(command), "site/web.yaml:1", "registry.example/web:${IMAGE_TAG}", "vars")
	}

	a.Configure("sources: [{path: site, vars: {IMAGE_TAG: 7}}]", standIns(up))
	expectSynced(t, syncAndReport(t, a, 0), "charts.example/stable/web:1.0.0", "registry.example/web:7")
	a.Exit(0, Args("verify"))
}

func TestALocalChartInTheConfigGetsNoPlaceholder(t *testing.T) {
	t.Parallel()
	a := New(t, "charts: [{path: web}]")
	siteFiles{
		"Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0}",
		"templates/main.yaml": `# {{ required "give a password" .Values.password }}`,
	}.writeTo(a, "web")
	a.Exit(1, Args("scan --strict"), "needs a value for password", "the chart's config entry")
}
