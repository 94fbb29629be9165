package e2e

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// fluxTree has a classic chart under a variable and a post-renderer, a pinned chart with
// generated values, a manifest under an overlay, and an artifact of manifests.
func fluxTree(pin digest.Digest) siteFiles {
	return siteFiles{
		"clusters/prod/apps.yaml": fluxKustomization("./apps/prod", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: sealed}]}"),
		"clusters/prod/vars.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: vars, namespace: flux-system}\ndata: {WEB_TAG: \"2\"}\n",
		"clusters/prod/addons.yaml": `apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: addons, namespace: flux-system}
spec: {url: "oci://registry.example/addons", ref: {semver: 1.x}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: addons, namespace: flux-system}
spec: {path: ./, sourceRef: {kind: OCIRepository, name: addons}}
`,
		"clusters/lab/apps.yaml": fluxKustomization("./apps/lab"),
		"apps/lab/lab.yaml":      podManifest("lab", "registry.example/lab:1"),
		"apps/prod/kustomization.yaml": `resources: [../base]
images: [{name: registry.example/job, newTag: "2"}]
configMapGenerator: [{name: db-values, namespace: apps, files: [values.yaml=db.yaml]}]
`,
		"apps/prod/db.yaml":            "image: registry.example/db:2\n",
		"apps/base/kustomization.yaml": "resources: [repository.yaml, web.yaml, db.yaml, job.yaml]\n",
		"apps/base/repository.yaml":    helmRepository,
		"apps/base/job.yaml":           podManifest("job", "registry.example/job:1"),
		"apps/base/web.yaml": helmRelease("web", "web", "1.x",
			`values: {image: "registry.example/web:${WEB_TAG}", host: "web.${SECRET_DOMAIN}"}`,
			"postRenderers: [{kustomize: {images: [{name: registry.example/web, newName: registry.example/hardened}]}}]"),
		"apps/base/db.yaml": `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db, namespace: apps}
spec:
  chartRef: {kind: OCIRepository, name: db}
  valuesFrom: [{kind: ConfigMap, name: db-values}]
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: db, namespace: apps}
spec: {url: "oci://registry.example/oci/db", ref: {digest: "` + pin.String() + `"}}
`,
	}.asCheckout("https://git.example/flux.git")
}

// argoTree is an app of apps, with a set that takes each application's values from the checkout.
func argoTree() siteFiles {
	return siteFiles{
		"root.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: root}
spec:
  source: {repoURL: "git@git.example:argo.git", path: apps}
  destination: {namespace: argocd}
`,
		"apps/caches.yaml": `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: caches}
spec:
  goTemplate: true
  generators: [{list: {elements: [{team: red}, {team: blue}]}}]
  template:
    metadata: {name: "cache-{{ .team }}"}
    spec:
      destination: {namespace: "{{ .team }}"}
      sources:
        - {repoURL: "https://git.example/argo.git", ref: values}
        - repoURL: https://charts.example/stable
          chart: cache
          targetRevision: 3.0.0
          helm: {valueFiles: ["$values/values/{{ .team }}.yaml"]}
`,
		"values/red.yaml":  "image: registry.example/cache:red\n",
		"values/blue.yaml": "image: registry.example/cache:blue\n",
	}.asCheckout("https://git.example/argo.git")
}

func composeProject() siteFiles {
	return siteFiles{
		"compose.yaml":   "services:\n  proxy:\n    image: registry.example/proxy:${PROXY_TAG}\n  api:\n    build: ./api\n    image: built-here:1\n",
		".env":           "PROXY_TAG=5\n",
		"api/Dockerfile": "ARG BASE=registry.example/base:1\nFROM ${BASE} AS build\nFROM scratch\nCOPY --from=build / /\n",
	}
}

func fluxArtifact(files map[string]string) upstream.Artifact {
	return upstream.Manifest{
		Config: upstream.NewBlob("application/vnd.cncf.flux.config.v1+json", []byte("{}")),
		Layers: []upstream.Blob{upstream.NewBlob("application/vnd.cncf.flux.content.v1.tar+gzip", upstream.Tarball(files))},
	}.Build()
}

func TestASiteComesFromItsSourcesAloneFollowsAnEditAndIsProvedWithNoUpstream(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, version := range Args("1.0.0 1.1.0 2.0.0") {
		up.AddChart("stable", valuedChart("web", version).Archive())
	}
	up.AddChart("stable", valuedChart("cache", "3.0.0").Archive())
	pin := up.PushChart("oci", valuedChart("db", "4.0.0").Archive()).Digest()
	up.Push("addons", "1.2.0", fluxArtifact(map[string]string{"agent.yaml": podManifest("agent", "registry.example/agent:1")}))
	pushImages(up, Args("hardened:2 hardened:3 db:2 job:2 agent:1 cache:red cache:blue proxy:5 base:1")...)

	const sources = "sources: [./flux/clusters/prod, ./argo/root.yaml, ./shop]"
	folders := map[string]siteFiles{"flux": fluxTree(pin), "argo": argoTree(), "shop": composeProject()}
	near := New(t, sources, standIns(up))
	for folder, files := range folders {
		files.writeTo(near, folder)
	}
	expectScan(t, near, "",
		"chart https://charts.example/stable cache 3.0.0 argo/apps/caches.yaml:1",
		"chart https://charts.example/stable web 1.x flux/apps/base/web.yaml:1",
		"chart oci://registry.example/oci db "+pin.String()+" flux/apps/base/db.yaml:1",
		"image registry.example/addons flux/clusters/prod/addons.yaml:1",
		"image registry.example/base:1 shop/api/Dockerfile:2",
		"image registry.example/cache:blue argo/apps/caches.yaml:1",
		"image registry.example/cache:red argo/apps/caches.yaml:1",
		"image registry.example/db:2 flux/apps/base/db.yaml:1",
		"image registry.example/job:2 flux/apps/base/job.yaml:1",
		"image registry.example/proxy:5 shop/compose.yaml:3",
		"unresolved flux/clusters/prod/addons.yaml:6")
	if n := len(up.Requests()); n > 0 {
		t.Errorf("scan made %d requests", n)
	}

	site := Args(`charts.example/stable/web:1.1.0 charts.example/stable/cache:3.0.0 registry.example/oci/db:4.0.0
		registry.example/addons:1.2.0 registry.example/agent:1 registry.example/db:2 registry.example/job:2
		registry.example/cache:red registry.example/cache:blue registry.example/proxy:5 registry.example/base:1`)
	expectSynced(t, *near.Start().AwaitSync(), append(slices.Clone(site), "registry.example/hardened:2")...)
	Contains(t, near.Get("/api/v1/charts/charts.example/stable/web"), `"flux/apps/base/web.yaml:1"`)
	Contains(t, near.Get("/api/v1/images/registry.example/proxy?tag=5"), `"shop/compose.yaml:3"`)
	expectVerdict(t, near, "charts.example/stable/web", "ready")

	edit := siteFiles{"clusters/prod/vars.yaml": strings.Replace(folders["flux"]["clusters/prod/vars.yaml"], `"2"`, `"3"`, 1)}
	edit.writeTo(near, "flux")
	maps.Copy(folders["flux"], edit)
	Eventually(t, "the edit to be synced", func() bool { return near.Has("/v2/registry.example/hardened/manifests/3") })
	near.AwaitSync()
	near.Exit(0, Args("lock -o site.lock"), "pins 3 charts and 9 images")
	up.Stop()

	site = append(site, "registry.example/hardened:3")
	expectSynced(t, verifyAndReport(t, near, 0), site...)
	expectSynced(t, verifyAndReport(t, near, 0, "shop"), "registry.example/proxy:5", "registry.example/base:1")
	expectSynced(t, verifyAndReport(t, near, 0, "web"), "charts.example/stable/web:1.1.0", "registry.example/hardened:3")
	near.Exit(1, Args("verify ./flux/clusters/lab"), "image registry.example/lab:1", "flux/apps/lab/lab.yaml:7")
	near.Exit(1, Args("remove registry.example/job:2"), "flux/apps/base/job.yaml:1 asks for it")

	far := acrossTheGap(t, near)
	far.Reload("offline: true", sources)
	far.Exit(1, Args("verify"), "flux/clusters/prod: file does not exist")
	for folder, files := range folders {
		files.writeTo(far, folder)
	}
	expectSynced(t, verifyAndReport(t, far, 0), site...)
	Contains(t, far.Run("images", "./argo/root.yaml"), "registry.example/cache:red", "registry.example/cache:blue")
	EachHelm(t, func(t *testing.T, helm *Client) {
		Contains(t, helm.Run("template", "--plain-http", "oci://"+far.Host+"/registry.example/oci/db@"+pin.String()), "kind: Pod")
	})
}

func TestWhatCannotBeResolvedFailsWithItsLineAndTheRestIsStored(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushImages(up, "web:1", "web:7", "job:1")
	a := New(t, "sources: [site/cluster]", standIns(up))
	siteFiles{
		"cluster/apps.yaml":    fluxKustomization("./apps", "postBuild: {substituteFrom: [{kind: Secret, name: sealed}]}"),
		"apps/repository.yaml": helmRepository,
		"apps/good.yaml":       documents(helmRelease("good", "web", "1.0.0"), podManifest("job", "registry.example/job:1")),
		"apps/secret.yaml":     helmRelease("secret", "web", "1.0.0", `values: {image: "registry.example/web:${TAG}"}`),
		"apps/lab/lost.yaml":   "\n\n" + strings.Replace(helmRelease("lost", "web", "1.0.0"), "name: stable", "name: nowhere", 1),
	}.asCheckout("https://git.example/site.git").writeTo(a, "site")

	unresolved := problemParts{
		"site/apps/secret.yaml:1":   {"registry.example/web:${TAG}", "vars"},
		"site/apps/lab/lost.yaml:3": {"HelmRepository apps/nowhere", "skip"},
	}
	rest := Args("charts.example/stable/web:1.0.0 registry.example/web:1 registry.example/job:1")
	for _, report := range []Report{syncAndReport(t, a, 1), verifyAndReport(t, a, 1)} {
		reportHas(t, report, unresolved, nil)
		expectSynced(t, report, rest...)
	}
	a.Exit(1, Args("export site.tar"), "site/apps/lab/lost.yaml:3")
	a.Exit(1, Args("lock -o atoll.lock"), "site/apps/lab/lost.yaml:3")
	a.Exit(1, Args("images site/cluster"), "registry.example/job:1", "site/apps/lab/lost.yaml:3")
	a.Exit(1, Args("scan --strict"), "unresolved: site/apps/lab/lost.yaml:3")

	a.Configure(`sources: [{path: site/cluster, vars: {TAG: 7}, skip: ["**/lab/**"], skipImages: [registry.example/job]}]`, standIns(up))
	expectSynced(t, syncAndReport(t, a, 0), "charts.example/stable/web:1.0.0", "registry.example/web:1", "registry.example/web:7")
	a.Exit(0, Args("verify --strict"), "2 excused")
}

func TestOneSourceIsJudgedWithWhatItTakesFromTheOthers(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	up.Push("web", "1", seeded("default"))
	up.Push("web", "2", seeded("chosen"))
	a := New(t, standIns(up), "sources: [./apps, ./infrastructure]")
	values := func(image string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: web, namespace: apps}, stringData: {values.yaml: "image: ` + image + `"}}`
	}
	siteFiles{"web.yaml": helmRelease("web", "web", "1.0.0", "valuesFrom: [{kind: Secret, name: web}]")}.writeTo(a, "apps")
	siteFiles{"all.yaml": documents(helmRepository, values("registry.example/web:1"))}.writeTo(a, "infrastructure")
	a.Run("sync")
	a.Exit(0, Args("verify apps"), "1 chart and 1 image are complete; 0 failures, 0 warnings")
	a.Exit(0, Args("scan apps"), "1 chart and 1 image; 0 unresolved")
	a.Exit(0, Args("scan infrastructure"), "0 charts and 0 images; 0 unresolved")

	siteFiles{"all.yaml": documents(helmRepository, values("registry.example/web:2"))}.writeTo(a, "infrastructure")
	if err := os.Symlink("apps", filepath.Join(a.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range Args("apps ./link apps/web.yaml") {
		a.Exit(1, Args("verify "+path), "registry.example/web:2")
	}
	siteFiles{"all.yaml": helmRepository, "values.yaml": values("registry.example/web:2") + "}"}.writeTo(a, "infrastructure")
	a.Exit(1, Args("verify apps"), "infrastructure/values.yaml:1: this other source may have an object that was looked for")
	siteFiles{"values.yaml": values("registry.example/web:2")}.writeTo(a, "infrastructure")
	a.Configure(standIns(up), "sources: [./apps, ./infrastructure]", "offline: true")
	type sources struct {
		Items []struct{ Name, Verdict string }
	}
	expectPrinted(t, Decode[sources](t, verified(t, a.Start(), "sources")).Items, "[{apps incomplete} {infrastructure ready}]")
}

func TestOneSourceFindsWhatAChartOfAnotherRenders(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	up.Push("web", "1", seeded("web"))
	up.Push("base", "1", seeded("base"))
	base := upstream.Chart{Name: "base", Version: "1.0.0", Images: []string{"registry.example/base:1"}, Files: map[string]string{"templates/repository.yaml": helmRepository}}
	a := New(t, standIns(up), "sources: [./apps, ./base, {exec: [sh, -c, 'echo >>runs; echo \"{apiVersion: v1, kind: List, items: []}\"']}]")
	siteFiles{"web.yaml": helmRelease("web", "web", "1.0.0")}.writeTo(a, "apps")
	siteFiles(base.Tree()).writeTo(a, "base")
	a.Run("sync")
	a.Exit(0, Args("verify ./apps"), "1 chart and 1 image are complete; 0 failures")
	for _, command := range Args("scan images") {
		Lacks(t, a.Exit(0, Args(command+" ./apps"), "web").Output(), "registry.example/base", "unresolved:")
	}

	a.Write("atoll.yaml", append(a.Read("atoll.yaml"), "offline: true\n"...))
	a.Start().Write("runs", nil)
	Contains(t, verified(t, a, "sources"), `"verdict":"ready"`)
	if runs := len(a.Read("runs")); runs != 1 {
		t.Errorf("the verdicts on three sources ran the command %d times", runs)
	}
}

func TestASourceThatIsHalfSavedOrGoneLosesNothingToTheCollector(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushImages(up, "web:1", "job:1")
	const gc = "gc: {grace: 0s, maxSize: 1kB}"
	a := New(t, "sources: [site]", gc, standIns(up))
	siteFiles{"web.yaml": documents(helmRepository, helmRelease("web", "web", "1.0.0")), "job.yaml": podManifest("job", "registry.example/job:1")}.writeTo(a, "site")
	a.Run("sync")
	all := Args("charts.example/stable/web:1.0.0 registry.example/web:1 registry.example/job:1")
	collect := func() {
		t.Helper()
		backdate(t, a)
		a.Run("gc")
	}

	a.Write("site/web.yaml", []byte("apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: sta"))
	a.Exit(1, Args("sync"), "site/web.yaml:", "not valid YAML")
	a.Exit(1, Args("sync"))
	collect()
	expectStored(t, a, all...)

	a.Write("site/web.yaml", nil)
	a.Exit(0, Args("sync"), "the file is empty")
	a.Run("sync")
	collect()
	expectStored(t, a, all...)

	a.Configure("sources: [unmounted]", gc, standIns(up))
	a.Exit(1, Args("sync"), "atoll.yaml:1", "unmounted")
	collect()
	expectStored(t, a, all...)

	a.Write("site/web.yaml", []byte("# moved elsewhere\n"))
	a.Configure("sources: [site]", gc, standIns(up))
	a.Run("sync")
	collect()
	expectStored(t, a, "registry.example/job:1")
}

func TestAnImageOfAManifestIsJudgedAsAChartsIsOnBothSidesOfAnAirGap(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "operator:1")
	site := siteFiles{"operator.yaml": podManifest("operator", "registry.example/operator:1") + "      env: [{name: AGENT_IMAGE, value: \"registry.example/agent:1\"}]\n"}
	near := New(t, "sources: [site]", standIns(up))
	site.writeTo(near, "site")
	absent := problemParts{"image registry.example/agent:1": {"skipImages"}}

	up.Script("* /v2/agent/manifests/*", 100, busy())
	reportHas(t, syncAndReport(t, near, 1), absent, nil)
	reportHas(t, verifyAndReport(t, near, 1), absent, nil)
	up.ClearScript()
	reportHas(t, syncAndReport(t, near, 0), nil, absent)
	near.Run("lock", "-o", "atoll.lock")
	near.Configure("sources: [site]", "lock: atoll.lock", standIns(up))
	reportHas(t, syncAndReport(t, near, 0), nil, absent)
	reportHas(t, verifyAndReport(t, near, 0), nil, absent)

	far := New(t, "sources: [site]", "offline: true")
	site.writeTo(far, "site")
	cross(t, near, far)
	reportHas(t, verifyAndReport(t, far, 0), nil, absent)

	far.Write("site/agent.yaml", []byte(podManifest("agent", "registry.example/agent:1")))
	far.Exit(1, Args("verify"), "image registry.example/agent:1", "site/agent.yaml:7")
}

func TestClientsGetNoOtherVersionOfAChartThatASourceChooses(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", bareChart("web", "1.0.0"))
	up.AddChart("stable", bareChart("web", "2.0.0"))
	up.AddChart("stable", bareChart("other", "1.0.0"))
	a := New(t, "sources: [site]", `onDemand: ["charts.example/**"]`, standIns(up))
	siteFiles{"web.yaml": documents(helmRepository, helmRelease("web", "web", "1.0.0"))}.writeTo(a, "site")
	a.Synced()
	a.Get("/charts.example/stable/other-1.0.0.tgz")
	a.Expect(http.StatusNotFound, "/charts.example/stable/web-2.0.0.tgz")
	Lacks(t, a.Get("/charts.example/stable/index.yaml"), "2.0.0")
}

func TestWhatACommandPrintsIsASource(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "job:1")
	a := New(t, "sources: [{exec: [cat, pods.txt]}]", standIns(up))
	a.Exit(1, Args("sync"), "atoll.yaml:1", "the command cat ended with exit status 1")
	pods := `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job"},
		"spec": {"containers": [{"image": "registry.example/job:1"}]},
		"status": {"containerStatuses": [{"image": "registry.example/other-name:1"}]}}]}`
	a.Write("pods.txt", []byte(pods))
	expectSynced(t, syncAndReport(t, a, 0), "registry.example/job:1")
	a.Run("verify", "--strict")

	for _, command := range Args("scan images verify") {
		piped := a.Command(t.Context(), command, "--json", "-")
		piped.Stdin = strings.NewReader(pods)
		output, err := piped.Output()
		if err != nil {
			t.Errorf("%s -: %v", command, err)
		}
		Contains(t, string(output), "registry.example/job:1", "stdin:2")
	}
	a.Write("none.yaml", []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: apps}\n"))
	a.Exit(0, Args("images none.yaml"), "no images were found in none.yaml")
}

func TestTheHostsThatASourceNamesMayBePrivateWithNoEntryUnderUpstreams(t *testing.T) {
	t.Parallel()
	charts := upstream.Start(t)
	images := upstream.StartTLS(t)
	bases := upstream.Start(t)
	charts.AddChart("stable", bareChart("web", "1.0.0"))
	pushImages(images, "job:1")
	bases.SetFile("/namespace.yaml", []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: apps}\n"))
	a := New(t, "sources: [site]")
	a.Env = append(a.Env, "SSL_CERT_FILE="+images.CAFile())
	siteFiles{
		"kustomization.yaml": "resources: [web.yaml, job.yaml, " + bases.URL() + "/namespace.yaml]\n",
		"job.yaml":           podManifest("job", images.Host()+"/job:1"),
		"web.yaml":           documents(strings.Replace(helmRepository, "https://charts.example", charts.URL(), 1), helmRelease("web", "web", "1.0.0")),
	}.writeTo(a, "site")
	a.Exit(0, Args("sync"), "1 chart (1 new), 1 image (1 new)")
	a.Exit(0, Args("verify"), "1 image and 1 file are complete")
}

func TestOneSourceIsNotFailedByWhatHidesNoObjectInAnother(t *testing.T) {
	t.Parallel()
	a := New(t, "sources: [./apps, ./infrastructure]")
	siteFiles{"web.yaml": helmRelease("web", "web", "1.0.0")}.writeTo(a, "apps")
	siteFiles{
		"repository.yaml": helmRepository,
		"pod.yaml":        podManifest("broken", "No Image"),
		"compose.yaml":    "services: {db: {image: 'db:${TAG:?}'}}",
	}.writeTo(a, "infrastructure")
	a.Exit(0, Args("scan apps"), "1 chart and 0 images; 0 unresolved")
	a.Exit(1, Args("scan infrastructure --strict"), "infrastructure/pod.yaml:7", "infrastructure/compose.yaml:1")
}

func TestAPathInASourceFindsItsNeighboursAndNotAnotherClusters(t *testing.T) {
	t.Parallel()
	a := New(t, "sources: [./clusters]")
	release := helmRelease("web", "web", "1.0.0")
	siteFiles{"prod/web.yaml": release, "staging/web.yaml": release, "staging/repository.yaml": helmRepository}.writeTo(a, "clusters")
	a.Exit(0, Args("scan clusters/staging/web.yaml"), "1 chart and 0 images; 0 unresolved")
	for _, path := range Args("clusters/prod clusters/prod/web.yaml") {
		a.Exit(1, Args("scan --strict "+path), "no source has the HelmRepository", "; 1 unresolved")
	}
}
