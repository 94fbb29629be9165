package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// helmPulls runs a helm pull, which must bring exactly this archive.
func helmPulls(t *testing.T, helm *Client, line string, want upstream.Chart) {
	t.Helper()
	dir := t.TempDir()
	helm.Run(append(Args("pull --plain-http "+line), "--destination", dir)...)
	files, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	if len(files) != 1 {
		t.Fatalf("helm pull %s left %v", line, files)
	}
	if got, _ := os.ReadFile(files[0]); !bytes.Equal(got, want.Archive()) {
		t.Errorf("helm pull %s brought %s, which is not %s %s", line, filepath.Base(files[0]), want.Name, want.Version)
	}
}

// coldThenCutOff runs use against an empty Atoll, and again once that has restarted with
// the upstream stopped. It does so for each Helm, which begins with no cache each time.
func coldThenCutOff(t *testing.T, fill func(*upstream.Server), config string, use func(*testing.T, *Atoll, *Client)) {
	t.Helper()
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			up := upstream.Start(t)
			fill(up)
			a := New(t, config, standIns(up)).Start()
			use(t, a, NewClient(t, helm))
			a.Stop()
			up.Stop()
			use(t, a.Start(), NewClient(t, helm))
		})
	}
}

func TestHelmPullsChartsThroughEitherWay(t *testing.T) {
	t.Parallel()
	web := func(version string) upstream.Chart { return upstream.Chart{Name: "web-app", Version: version} }
	coldThenCutOff(t, func(up *upstream.Server) {
		for _, version := range []string{"1.0.0", "1.1.0", "v2.2.3", "v3.0.0", "3.1.0+build.1", "4.0.0-rc.1"} {
			up.AddChart("stable", web(version).Archive())
			up.AddChart("other", web(version).Archive())
			up.PushChart("charts", web(version).Archive())
		}
	}, onDemandBoth, func(t *testing.T, a *Atoll, helm *Client) {
		helm.Run("repo", "add", "stable", a.URL("/charts.example/stable"))
		for _, chart := range []string{"stable/web-app", "oci://" + a.Host + "/charts.example/other/web-app", "oci://" + a.Host + "/registry.example/charts/web-app"} {
			// A list comes first, while Atoll has no answer of its own to fall back on.
			for _, c := range []struct{ asked, want string }{{"", "3.1.0+build.1"}, {"^1", "1.1.0"}, {"1.0.0", "1.0.0"}, {"2.2.3", "v2.2.3"}, {"v3.0.0", "v3.0.0"}} {
				helmPulls(t, helm, chart+" --version="+c.asked, web(c.want))
			}
		}
		helmPulls(t, helm, a.URL("/registry.example/charts/web-app-4.0.0-rc.1.tgz"), web("4.0.0-rc.1"))
		helmPulls(t, helm, "web-app --version ^2 --repo "+a.URL("/registry.example/charts"), web("v2.2.3"))
	})
}

func TestHelmBuildsAPulledThroughChartsDependenciesFromOutsideOnDemand(t *testing.T) {
	t.Parallel()
	common, db := upstream.Chart{Name: "common", Version: "2.1.0"}, upstream.Chart{Name: "db", Version: "1.4.0"}
	dependencies := []upstream.Dependency{
		{Name: "db", Version: "^1.0.0", Locked: "1.4.0", Repository: "https://charts.example/Public/"},
		{Name: "common", Version: "2.x.x", Locked: "2.1.0", Repository: "oci://registry.example/library"},
	}
	locked := upstream.Chart{Name: "locked", Version: "1.0.0", Lock: true, Dependencies: dependencies}
	ranged := upstream.Chart{Name: "ranged", Version: "1.0.0", Dependencies: dependencies}
	fill := func(up *upstream.Server) {
		up.AddChart("Public", db.Archive())
		up.PushChart("library", common.Archive())
		up.AddChart("apps", locked.Archive())
		up.PushChart("apps", ranged.Archive())
	}
	for style, scheme := range map[string]string{"oci": "oci", "classic": "http"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			coldThenCutOff(t, fill, "onDemand: [charts.example/apps, registry.example/apps]\nrewrite: "+style, func(t *testing.T, a *Atoll, helm *Client) {
				helm.Run("pull", "--untar", "locked", "--repo", a.URL("/charts.example/apps"))
				helm.Run("pull", "--untar", "--plain-http", "oci://"+a.Host+"/registry.example/apps/ranged")
				if style == "classic" {
					helm.Run("repo", "add", "public", a.URL("/charts.example/public"))
					helm.Run("repo", "add", "library", a.URL("/registry.example/library"))
				}
				for _, dir := range []string{"locked", "ranged"} {
					Contains(t, string(helm.Read(dir+"/Chart.yaml")), scheme+"://"+a.Host+"/charts.example/public")
					helm.Run("dependency", "build", "--plain-http", dir)
					if !bytes.Equal(helm.Read(dir+"/charts/db-1.4.0.tgz"), db.Archive()) || !bytes.Equal(helm.Read(dir+"/charts/common-2.1.0.tgz"), common.Archive()) {
						t.Errorf("%s has other dependencies than the upstream's", dir)
					}
				}
				helmPulls(t, helm, "locked --repo "+a.URL("/original/charts.example/apps"), locked)
				helmPulls(t, helm, "oci://"+a.Host+"/original/registry.example/apps/ranged", ranged)
			})
		})
	}
}

func TestADeclarationOpensOnlyItsOwnNameAndAnonymously(t *testing.T) {
	t.Parallel()
	apps, public := upstream.Start(t), upstream.Start(t)
	public.RequireBearer("", "")
	for _, name := range []string{"db", "cache", "secret"} {
		public.AddChart("public", upstream.Chart{Name: name, Version: "1.0.0"}.Archive())
		public.PushChart("library", upstream.Chart{Name: name, Version: "1.0.0"}.Archive())
		apps.AddChart("apps", upstream.Chart{Name: "uses-" + name, Version: "1.0.0", Dependencies: []upstream.Dependency{
			{Name: name, Version: "1.0.0", Repository: "https://public.example/public"},
			{Name: name, Version: "1.0.0", Repository: "oci://public.example/library", Alias: "other"},
		}}.Archive())
	}
	image := public.Push("library/db", "image", upstream.Image{Seed: "db"}.Build())
	a := New(t, fmt.Sprintf(`
onDemand: [charts.example]
upstreams:
  charts.example: {url: %q}
  public.example: {url: %q, credentials: {username: robot, password: hunter2}}`, apps.URL(), public.URL())).Start()

	a.Expect(http.StatusNotFound, "/public.example/public/db-1.0.0.tgz")
	a.Get("/charts.example/apps/uses-db-1.0.0.tgz")
	for _, path := range []string{
		"/public.example/public/secret-1.0.0.tgz", "/v2/public.example/library/secret/manifests/1.0.0", "/v2/public.example/library/db/manifests/image",
		"/v2/public.example/library/db/manifests/" + image.Digest().String(), "/v2/public.example/library/db/blobs/" + image.Config.Digest().String(),
	} {
		a.Expect(http.StatusNotFound, path)
	}
	if n := public.Connections(); n != 0 {
		t.Errorf("%d connections for what no chart declares", n)
	}
	Lacks(t, a.Get("/public.example/public/index.yaml"), "cache", "secret")
	a.Get("/charts.example/apps/uses-cache-1.0.0.tgz")
	Contains(t, a.Get("/public.example/public/index.yaml"), "db-1.0.0.tgz", "cache-1.0.0.tgz")
	a.Get("/public.example/public/cache-1.0.0.tgz")
	a.Get("/v2/public.example/library/db/manifests/1.0.0")
	wantNoLogin(t, public)
}

func TestAVendoredFallbackIsServedUntilTheUpstreamHasTheChartAgain(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 1ms")
	vendored := upstream.Chart{Name: "db", Version: "1.0.0"}
	up.AddChart("apps", upstream.Chart{Name: "shop", Version: "1.0.0", Lock: true, Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.0.0", Repository: "https://charts.example/gone", Vendored: &vendored, AsArchive: true},
	}}.Archive())
	a.Get("/charts.example/apps/shop-1.0.0.tgz")
	const file = "/charts.example/gone/db-1.0.0.tgz"
	if a.Get(file) != string(vendored.Archive()) {
		t.Error("the vendored copy is not served")
	}
	returned := upstream.Chart{Name: "db", Version: "1.0.0", Files: map[string]string{"README.md": "back"}}.Archive()
	up.AddChart("gone", returned)
	Eventually(t, "the upstream's own chart", func() bool { return a.Get(file) == string(returned) })
}

func TestAChartUnderAMovingTagIsRewrittenAndFollowed(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t, "tagTTL: 1ms")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		original := up.PushChart("charts", upstream.Chart{Name: "web", Version: version, Dependencies: []upstream.Dependency{
			{Name: "db", Version: "1.0.0", Repository: "https://charts.example/stable"},
		}}.Archive())
		up.Push("charts/web", "latest", original)
		Eventually(t, "the tag to follow", func() bool {
			return digestAt(a, "/v2/original/registry.example/charts/web/manifests/latest") == original.Digest()
		})
		if got := digestAt(a, manifestPath("charts/web", version)); got == original.Digest() {
			t.Errorf("version %s is not rewritten", version)
		}
	}
}

func TestAPulledThroughIndexFollowsItsUpstreamAndKeepsWhatWasServed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	a := New(t, `onDemand: ["charts.example/Team/Stable/web*"]`, "tagTTL: 1ms", standIns(up)).Start()
	add := func(name, version string) {
		up.AddSignedChart("Team/Stable", upstream.Chart{Name: name, Version: version}.Archive(), []byte("-----BEGIN PGP SIGNED MESSAGE-----\n"+version))
	}
	add("web", "1.0.0")
	add("web", "1.1.0")
	add("private", "1.0.0")
	const folder = "/charts.example/team/stable/"
	Lacks(t, a.Get(folder+"index.yaml"), "private", "digest:")
	Contains(t, a.Get(folder+"web-1.0.0.tgz.prov"), "PGP SIGNED")
	a.Expect(http.StatusNotFound, folder+"private-1.0.0.tgz")
	a.Expect(http.StatusNotFound, folder+"web-9.0.0.tgz")
	if index := a.Get(folder + "index.yaml"); strings.Count(index, "web-1.0.0.tgz") != 1 || strings.Count(index, "digest:") != 1 {
		t.Errorf("the fetched version is not listed once, with its digest:\n%s", index)
	}

	up.Delist("Team/Stable", "web", "1.0.0")
	up.Delist("Team/Stable", "web", "1.1.0")
	add("web", "2.0.0")
	Eventually(t, "the new version", func() bool { return strings.Contains(a.Get(folder+"index.yaml"), "web-2.0.0.tgz") })
	Contains(t, a.Get(folder+"index.yaml"), "web-1.0.0.tgz")
	Lacks(t, a.Get(folder+"index.yaml"), "web-1.1.0.tgz")
	a.Get(folder + "web-1.0.0.tgz")
}
