package e2e

import (
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestAChartThatNoLongerRendersLosesNothingToTheCollector(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("db", "1.0.0").Archive())
	up.AddChart("stable", installer("platform", "1.0.0", helmRelease("db", "db", `{{ required "a version" .Values.db }}`)).Archive())
	pushImages(up, "db:1", "own:1")
	a := New(t, "sources: [site]", "gc: {grace: 0s, maxSize: 1kB}", standIns(up))
	site := siteFiles{"platform.yaml": documents(helmRepository, helmRelease("platform", "platform", "1.0.0", "values: {db: 1.0.0}"))}
	for name, text := range valuedChart("own", "0.1.0").Tree() {
		site["own/"+name] = text
	}
	all := Args("charts.example/stable/platform:1.0.0 charts.example/stable/db:1.0.0 registry.example/db:1 registry.example/own:1")
	site.writeTo(a, "site")
	a.Run("sync")

	for _, halfSaved := range []siteFiles{
		{"own/templates/main.yaml": "image: {{ .Values.im"},
		{"own/Chart.yaml": site["own/Chart.yaml"] + "\ndependencies: [{name: db, version: 9.0.0, repository: https://charts.example/stable}]\n"},
		{"platform.yaml": documents(helmRepository, helmRelease("platform", "platform", "1.0.0"))},
	} {
		site.writeTo(a, "site")
		halfSaved.writeTo(a, "site")
		a.Exit(1, Args("sync"))
		backdate(t, a)
		a.Run("gc")
		expectStored(t, a, all...)
		a.Exit(1, Args("remove registry.example/own:1"), "nothing was removed")
	}
}

func TestAChartsVerdictSaysThatTheSourcesMayInstallItOtherwiseToo(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushImages(up, "web:1")
	a := New(t, "sources: [site]", standIns(up))
	siteFiles{"web.yaml": documents(helmRepository, helmRelease("web", "web", "1.0.0"))}.writeTo(a, "site")
	a.Run("sync")
	a.Run("verify", "--strict", "web")

	a.Write("site/other.yaml", []byte(helmRelease("other", "web", "1.0.0", "valuesFrom: [{kind: ConfigMap, name: nowhere}]")))
	a.Exit(1, Args("verify --strict web"), "site/other.yaml:1")
	a.Write("site/web.yaml", []byte("metadata: name: web"))
	a.Exit(1, Args("verify --strict web"), "site/web.yaml:1")
}

func TestALocalChartIsJudgedByItsPathAsByTheConfig(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "own:1", "own:2")
	own := valuedChart("own", "0.1.0")
	own.Files["templates/main.yaml"] += "      env: [{name: AGENT_IMAGE, value: \"registry.example/agent:1\"}]\n"
	a := New(t, "charts: [{path: ./own}]", standIns(up))
	siteFiles(own.Tree()).writeTo(a, "own")
	a.Run("sync")
	a.Exit(0, Args("verify ./own"), "1 warning")

	a.Configure("charts: [{path: ./own, values: [{image: registry.example/own:2}]}]", standIns(up))
	a.Exit(1, Args("verify ./own"), "registry.example/own:2")
	a.Write("old.yaml", []byte("image: registry.example/own:1\n"))
	a.Run("verify", "./own", "-f", "old.yaml")
}

func TestNothingOfASourcesSecretLeaves(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushImages(up, "web:1")
	const canary = "Canary-0f-the-secret"
	secret := func(name, data string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + ", namespace: apps}\nstringData: " + data + "\n"
	}
	a := New(t, "sources: [site/cluster]", standIns(up))
	siteFiles{
		"cluster/apps.yaml": documents(fluxKustomization("./apps", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
			strings.Replace(secret("vars", "{TOKEN: "+canary+", LOGIN: 'admin:"+canary+"'}"), "apps", "flux-system", 1)),
		"apps/repository.yaml": strings.Replace(helmRepository, "https://", "https://${LOGIN}@", 1),
		"apps/good.yaml": documents(helmRelease("good", "web", "1.0.0", "valuesFrom: [{kind: Secret, name: values}]", "values: {token: '${TOKEN}'}"),
			secret("values", "{values.yaml: 'password: "+canary+"'}"),
			secret("unused", "{login: 'admin:"+canary+"', url: 'db.example/admin:"+canary+"'}")),
		"apps/invalid.yaml": documents(helmRelease("invalid", "web", "1.0.0", "valuesFrom: [{kind: Secret, name: invalid}]"), secret("invalid", "{values.yaml: 'a: *"+canary+"'}")),
		"apps/image.yaml":   helmRelease("image", "web", "1.0.0", "values: {image: 'https://${LOGIN}@registry.example/x'}"),
		"apps/pod.yaml":     podManifest("pod", "https://${LOGIN}@registry.example/x"),
	}.asCheckout("https://user:"+canary+"@git.example/site.git").writeTo(a, "site")
	for _, command := range []string{"scan", "sync", "verify", "images site/cluster", "status --json"} {
		output := a.Try(Args(command)...).Output()
		Contains(t, output, "site/apps/invalid.yaml:1")
		expectNoCanary(t, command, output)
	}
	expectNoCanaryUnder(t, a.Data())
}

func TestEachReleaseOfOneChartAnswersForItsOwnImages(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushImages(up, "web:1")
	a := New(t, "sources: [site]", standIns(up))
	siteFiles{"a.yaml": documents(helmRepository, helmRelease("a", "web", "1.0.0"))}.writeTo(a, "site")
	a.Run("sync")
	const absent = "values: {image: registry.example/web:2}"
	siteFiles{"b.yaml": helmRelease("b", "web", "1.x", absent), "c.yaml": helmRelease("c", "web", "1.0.0", absent)}.writeTo(a, "site")
	for _, command := range Args("sync verify") {
		output := a.Exit(1, Args(command), "registry.example/web:2", "site/b.yaml:1", "site/c.yaml:1").Output()
		Lacks(t, output, "site/a.yaml")
	}
}
