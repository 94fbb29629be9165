package e2e

import (
	"fmt"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// installer returns a chart that renders releases of helmRepository.
func installer(name, version string, releases ...string) upstream.Chart {
	return upstream.Chart{Name: name, Version: version, Files: map[string]string{
		"templates/main.yaml": documents(append(releases, helmRepository)...),
	}}
}

func TestAChartThatInstallsChartsIsServedOnlyOnceTheyAreComplete(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", installer("platform", "1.0.0", helmRelease("addons", "addons", "1.x", "values: {{ toJson .Values }}")).Archive())
	up.AddChart("stable", installer("addons", "1.0.0",
		helmRelease("web", "web", "1.0.0", "values: {image: registry.example/web:2, password: {{ .Values.password | quote }}}"),
		helmRelease(`"{{ .Release.Name }}-again"`, "platform", "1.0.0")).Archive())
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	near := New(t, `charts: [{repo: "https://charts.example/stable", name: platform, values: [{password: Canary-0f-the-values}]}]`, standIns(up))

	near.Exit(1, Args("sync"), "chart platform 1.0.0: withheld: nested chart addons", "registry.example/web:2")
	expectStored(t, near)
	pushImages(up, "web:2")
	all := Args("charts.example/stable/platform:1.0.0 charts.example/stable/addons:1.0.0 charts.example/stable/web:1.0.0 registry.example/web:2")
	expectSynced(t, syncAndReport(t, near, 0), all...)
	Contains(t, near.Run("images", "platform"), "registry.example/web:2")
	up.Stop()
	expectSynced(t, verifyAndReport(t, near, 0), all...)
	expectNoCanaryUnder(t, near.Data())

	far := acrossTheGap(t, near)
	expectSynced(t, verifyAndReport(t, far, 0, "platform"), all...)
	far.Exit(1, Args("remove stable/web:1.0.0"), "needs it")
	Contains(t, far.Get("/api/v1/charts/charts.example/stable/web"), `"charts.example/stable/addons"`)
}

func TestALocalChartBringsItsDependenciesAndImagesAndIsNotServed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("db", "1.2.0").Archive())
	pushImages(up, "db:9", "umbrella:1", "common:1")
	umbrella := valuedChart("umbrella", "0.1.0")
	umbrella.Dependencies = []upstream.Dependency{
		{Name: "db", Version: "1.x", Repository: "https://charts.example/stable"},
		{Name: "common", Version: "1.0.0", Repository: "file://../common"},
	}
	const entry = "charts: [{path: ./charts/umbrella, values: [prod.yaml]}]"
	near := New(t, entry, standIns(up))
	write := func(a *Atoll) {
		siteFiles(umbrella.Tree()).writeTo(a, "charts/umbrella")
		siteFiles(valuedChart("common", "1.0.0").Tree()).writeTo(a, "charts/common")
		a.Write("prod.yaml", []byte("db: {image: registry.example/db:9}\n"))
	}
	umbrella.Files["values.yaml"] += "db: {backup: {image: registry.example/backup:3}}\n"
	write(near)
	expectScan(t, near, "",
		"chart https://charts.example/stable db 1.x atoll.yaml:1",
		"image registry.example/backup:3 atoll.yaml:1",
		"image registry.example/common:1 atoll.yaml:1",
		"image registry.example/db:9 atoll.yaml:1",
		"image registry.example/umbrella:1 atoll.yaml:1")
	near.Exit(1, Args("verify"), "dependency db")
	needed := Args("charts.example/stable/db:1.2.0 registry.example/db:9 registry.example/umbrella:1 registry.example/common:1")
	expectSynced(t, syncAndReport(t, near, 0), needed...)
	expectStored(t, near, needed...)
	near.Exit(0, Args("lock -o atoll.lock"), "pins 1 chart and 3 images")
	near.Configure(entry, "lock: atoll.lock", "gc: {grace: 0s, maxSize: 1kB}", standIns(up))
	near.Run("sync")
	up.Stop()
	backdate(t, near)
	near.Run("gc")
	expectSynced(t, verifyAndReport(t, near, 0, "--strict"), needed...)

	far := acrossTheGap(t, near)
	expectStored(t, far, needed...)
	write(far)
	far.Run("verify", "./charts/umbrella", "-f", "prod.yaml")
}

func TestAGlobMirrorsAClassicRepositoryAndAListSeveralVersions(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, name := range Args("kube-a kube-b other") {
		for _, version := range Args("1.0.0 1.1.0 2.0.0") {
			up.AddChart("stable", bareChart(name, version))
		}
	}
	up.AddChart("stable", bareChart("kube-next", "1.0.0-rc.1"))
	up.AddChart("stable", valuedChart("kube-late", "1.0.0").Archive())
	entries := `charts:
  - {repo: "https://charts.example/stable", name: "kube-*"}
  - {repo: "https://charts.example/stable", name: kube-b, versions: [1.0.0, 1.1.0]}`
	a := New(t, entries, standIns(up))
	a.Exit(1, Args("verify"), "kube-*")
	a.Exit(1, Args("sync"), "kube-late")
	a.Exit(1, Args("verify"), "kube-late")

	pushImages(up, "kube-late:1")
	var want []string
	for _, chart := range Args("kube-a:2.0.0 kube-b:1.0.0 kube-b:1.1.0 kube-late:1.0.0") {
		want = append(want, "charts.example/stable/"+chart)
	}
	want = append(want, "registry.example/kube-late:1")
	expectSynced(t, syncAndReport(t, a, 0), want...)
	expectSynced(t, verifyAndReport(t, a, 0), want...)
	a.Run("lock", "-o", "atoll.lock")
	up.AddChart("stable", bareChart("kube-new", "1.0.0"))
	a.Configure(entries, "lock: atoll.lock", standIns(up))
	expectSynced(t, syncAndReport(t, a, 0), want...)
	expectSynced(t, verifyAndReport(t, a, 0), want...)
}

func TestAChartUnderATagThatIsNoVersionIsServedUnderThatTag(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	chart := up.Push("oci/web", "latest", upstream.ChartArtifact(valuedChart("web", "1.0.0").Archive(), nil))
	pushImages(up, "web:1")
	a := New(t, "sources: [web.yaml]", standIns(up))
	a.Write("web.yaml", []byte(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec: {chartRef: {kind: OCIRepository, name: web}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: web}
spec: {url: "oci://registry.example/oci/web"}
`))
	a.Synced()
	up.Stop()
	Contains(t, a.Run("verify", "--json"), "registry.example/web:1")
	if got := digestAt(a, manifestPath("oci/web", "latest")); got != chart.Digest() {
		t.Errorf("latest is %s, want %s", got, chart.Digest())
	}
}

func TestGitIsFetchedByASyncWithItsLoginAndReadAgainWithNoNetwork(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "base:2", "base:3", "web:1")
	git := upstream.Start(t)
	const password = "Canary-0f-the-login"
	git.RequireBasic("reader", password)
	bases := git.Git("bases.git")
	bases.Tag("v1", bases.Commit(map[string]string{
		"app/kustomization.yaml": "resources: [pod.yaml]\n",
		"app/pod.yaml":           podManifest("base", "registry.example/base:1"),
	}))
	overlay := func(tag string) map[string]string {
		return map[string]string{"prod/kustomization.yaml": fmt.Sprintf("resources:\n  - %s//app?ref=v1\nimages: [{name: registry.example/base, newTag: %q}]\n", bases.URL(), tag)}
	}
	platform := git.Git("platform.git")
	platform.Commit(overlay("2"))
	login := fmt.Sprintf("  %q: {credentials: {username: reader, password: %s}}", git.Host(), password)
	source := fmt.Sprintf("sources: [{git: %q, ref: main, path: prod}]", platform.URL())
	near := New(t, source, standIns(up)+login)
	near.Env = append(near.Env, "PATH=/nowhere")

	expectScan(t, near, "", "unresolved atoll.yaml:1")
	near.Exit(1, Args("verify"), "atoll sync")
	expectSynced(t, syncAndReport(t, near, 0), "registry.example/base:2")
	platform.Commit(overlay("3"))
	expectSynced(t, syncAndReport(t, near, 0), "registry.example/base:3")
	git.Stop()
	report := verifyAndReport(t, near, 0)
	expectSynced(t, report, "registry.example/base:3")
	reportHas(t, report, nil, problemParts{platform.URL() + "//prod/kustomization.yaml:2": {"does not serve"}})
	expectNoCanaryUnder(t, near.Data())

	far := New(t, source, "offline: true")
	far.Exit(1, Args("verify"))
	cross(t, near, far)
	Lacks(t, far.Exit(0, Args("verify"), "read on the other side").Output(), "skip")

	report = syncAndReport(t, near, 1)
	expectSynced(t, report, "registry.example/base:3")
}
