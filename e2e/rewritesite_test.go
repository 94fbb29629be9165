package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestARewrittenRepositoryMeansTheSameUpstreams(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "web:1", "pinned:1", "db:1", "cache:1", "job:1", "operator:1")
	up.AddChart("Stable", valuedChart("web", "1.0.0").Archive())
	up.AddChart("deps", valuedChart("cache", "1.0.0").Archive())
	up.PushChart("library", valuedChart("db", "1.0.0").Archive())
	pinned := up.PushChart("library", valuedChart("pinned", "1.0.0").Archive())
	manifests := upstream.NewBlob("application/vnd.cncf.flux.content.v1.tar+gzip", upstream.Tarball(map[string]string{"job.yaml": podOf("registry.example/job:1")}))
	up.Push("manifests", "v1", upstream.Manifest{Layers: []upstream.Blob{manifests}}.Build())
	up.SetFile("/install.yaml", []byte(podOf("registry.example/operator:1")))

	a := New(t, standIns(up), `addresses: ["http://$HOST", "https://atoll.inside"]`, "sources: [site]")
	const ociRepository = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\n"
	siteFiles{
		"apps/kustomization.yaml": "resources: [flux.yaml, https://charts.example/install.yaml]",
		"apps/flux.yaml": documents(strings.Replace(helmRepository, "/stable", "/Stable", 1), helmRelease("web", "web", "1.0.0"),
			ociRepository+"metadata: {name: pinned}\nspec: {url: oci://registry.example/library/pinned, ref: {digest: '"+pinned.Digest().String()+"'}}\n",
			"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: pinned}\nspec: {chartRef: {kind: OCIRepository, name: pinned}}\n",
			ociRepository+"metadata: {name: jobs}\nspec: {url: oci://registry.example/manifests, ref: {tag: v1}}\n",
			"apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: jobs}\nspec: {sourceRef: {kind: OCIRepository, name: jobs}}\n"),
	}.writeTo(a, "site")
	siteFiles(upstream.Chart{Name: "shop", Version: "0.1.0", Lock: true, Dependencies: []upstream.Dependency{
		{Name: "cache", Version: "1.0.0", Repository: "https://charts.example/deps"},
		{Name: "db", Version: "1.0.0", Repository: "oci://registry.example/library"},
	}}.Tree()).writeTo(a, "site/shop")
	a.Run("lock", "-o", "original.lock")

	a.Exit(0, Args("rewrite site"), "rewrote apps/flux.yaml", "rewrote apps/kustomization.yaml", "rewrote shop/Chart.lock")
	Contains(t, string(a.Read("site/apps/flux.yaml")), "https://atoll.inside/charts.example/Stable", "oci://atoll.inside/original/registry.example/library/pinned")
	a.Run("lock", "-o", "rewritten.lock")
	if diff := cmp.Diff(string(a.Read("original.lock")), string(a.Read("rewritten.lock"))); diff != "" {
		t.Errorf("(-original +rewritten):\n%s", diff)
	}
	report := syncAndReport(t, a, 0)
	reportHas(t, report, nil, nil)
	expectReported(t, report, "cache:1.0.0 web:1.0.0 db:1.0.0 pinned:1.0.0", "cache:1 db:1 job:1 manifests:v1 operator:1 pinned:1 web:1")

	inside := New(t, "offline: true", `addresses: ["https://atoll.inside"]`)
	cross(t, a, inside)
	inside.Run("verify", a.Dir+"/site")

	nowhere := New(t)
	nowhere.Write("flux.yaml", []byte(helmRepository))
	nowhere.Exit(1, Args("rewrite . --check"), "would rewrite flux.yaml", "in a pod 127.0.0.1 does not lead to Atoll")
}
