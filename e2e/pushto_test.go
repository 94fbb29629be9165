package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// publishSite has a signed chart with an image, above dependencies in a classic repository and in a registry.
func publishSite(up *upstream.Server) (chart, image upstream.Artifact) {
	image = up.Push("team/app", "1", upstream.Image{Seed: "app", Layers: 2}.Index("linux/amd64", "linux/arm64"))
	shop(up)
	up.AddChart("stable", upstream.Chart{Name: "cache", Version: "v3.1.0"}.Archive())
	chart = up.PushChart("charts", upstream.Chart{Name: "site", Version: "1.0.0", Lock: true, Images: []string{"registry.example/team/app:1"}, Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.4.0", Repository: "https://charts.example/stable"},
		{Name: "cache", Version: "^3.0.0", Locked: "v3.1.0", Repository: "https://charts.example/stable"},
	}}.Archive())
	up.Push("charts/site", chart.ReferrersTag()+".sig", signedBy(chart, "publisher"))
	return chart, image
}

const siteChart = `charts: [{repo: "oci://registry.example/charts", name: site}]`

func TestPushFillsTheStockRegistryForHelm(t *testing.T) {
	t.Parallel()
	up, site := upstream.Start(t), startSiteRegistry(t)
	chart, image := publishSite(up)
	signature := up.Push("team/app", image.ReferrersTag()+".sig", signedBy(image, "publisher"))
	sbom := up.Push("team/app", "", upstream.Referrer(image, "application/spdx+json", "the publisher's"))
	sibling := up.Push("team/sibling", "1", upstream.Image{Seed: "app", Layers: 3}.Build())
	up.SetFile("/tool", []byte("a program"))
	a := New(t, standIns(up), siteChart, "images: [registry.example/team/sibling:1]", "files: [https://charts.example/tool]")
	a.Run("sync")
	a.Run("export", "site.tar", "--part-size", "20kB")
	up.Stop()

	const app = "registry.example/team/app"
	sitesSignature := site.put(app, image.ReferrersTag()+".sig", signedBy(image, "officer"))
	sitesScan := upstream.Referrer(image, "application/scan+json", "the site's")
	site.put(app, sitesScan.Digest().String(), sitesScan)
	site.put(app, image.ReferrersTag(), upstream.Index(sitesScan))

	planned := pushAndReport(t, a.Client, 0, site.push("--dry-run"))
	site.expectNoWrites("in a dry run")
	result := pushAndReport(t, a.Client, 0, site.push())
	reportHas(t, result.Report, nil, problemParts{site.mirror(): {"plain files are left out"}})
	if len(result.Charts) != 4 || len(result.Images) != 2 || len(result.Rewritten) != 2 || result.SentBytes != planned.SentBytes {
		t.Errorf("it pushed %+v, and had planned %+v", result, planned)
	}
	inOrder(t, site.takeWrites(), "mount=", "app/manifests/"+image.Children[0].Digest().String(), "app/manifests/"+image.Digest().String(),
		image.ReferrersTag()+".sig", "app/manifests/1", "original/registry.example/charts/site/manifests/1.0.0", "mirror/registry.example/charts/site/manifests/1.0.0")
	site.expect(app, "1", image)
	site.expect("registry.example/team/sibling", "1", sibling)
	site.expect("original/registry.example/charts/site", "1.0.0", chart)
	site.expect("original/registry.example/charts/site", chart.ReferrersTag()+".sig", signedBy(chart, "publisher"))
	Contains(t, site.get(app+"/manifests/"+image.ReferrersTag()), sbom.Digest().String(), sitesScan.Digest().String())
	Contains(t, site.get(app+"/manifests/"+image.ReferrersTag()+".sig"), signature.Layers[0].Digest().String(), sitesSignature.Layers[0].Digest().String())

	a.Exit(0, site.push(), "4 charts (0 new), 2 images (0 new), 0 B sent")
	site.expectNoWrites("by a second push")

	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("pull", site.mirror()+"/registry.example/charts/site", "--untar", "--plain-http")
		rebuild(t, helm, "site", "--plain-http")
		Contains(t, string(helm.Read("site/Chart.lock")), site.mirror()+"/charts.example/stable")
		helm.Run("dependency", "update", "site", "--plain-http") // whose range must see v3.1.0
	})

	// Another registry under the same name gets the same bytes from the bundle, with no config and no store.
	other := inFrontOf(t, StartRegistry(t, t.TempDir()).Host)
	carrier := NewClient(t, "atoll")
	carrier.Write("reach.yaml", fmt.Appendf(nil, `upstreams: {"%s": {url: "http://%s"}}`, site.Host, other.Host))
	fromBundle := pushAndReport(t, carrier, 0, []string{"push", site.mirror(), "--config", "reach.yaml", "--from", filepath.Join(a.Dir, "site.tar.001")})
	if !slices.Equal(fromBundle.Rewritten, result.Rewritten) {
		t.Errorf("the bundle gives %v, and the store %v", fromBundle.Rewritten, result.Rewritten)
	}
	other.expect(app, "1", image)
	other.expect(app, image.ReferrersTag()+".sig", signature)
	carrier.Run(site.push("--from", filepath.Join(a.Dir, "site.tar"))...)
	site.expectNoWrites("by a push of the bundle")
	if left, _ := os.ReadDir(carrier.Dir); len(left) != 1 {
		t.Errorf("a push from a bundle left %v", left)
	}
}

func TestPushTrimsAnIndexThatTheRegistryRefuses(t *testing.T) {
	t.Parallel()
	up, site := upstream.Start(t), startSiteRegistry(t)
	byTag := up.Push("web", "1", upstream.Image{Seed: "web"}.Attested("linux/amd64", "linux/arm64"))
	docker := up.Push("docker", "1", upstream.Image{Seed: "docker", Docker: true}.Index("linux/amd64", "linux/arm64"))
	pinned := up.Push("pinned", "1", upstream.Image{Seed: "pinned"}.Index("linux/amd64", "linux/arm64"))
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/web:1"}}.Archive())
	up.AddChart("stable", upstream.Chart{Name: "pins", Version: "1.0.0", Images: []string{"registry.example/pinned@" + pinned.Digest().String()}}.Archive())
	tagged := "registry.example/tagged:1@" + up.Push("tagged", "1", pinned).Digest().String()
	selection := []string{standIns(up), "images: [registry.example/docker:1, " + tagged + "]", `charts: [{repo: "https://charts.example/stable", name: "*"}]`}
	a := New(t, append(selection, "platforms: [linux/amd64]")...)
	a.Run("sync")

	result := pushAndReport(t, a.Client, 1, site.push())
	reportHas(t, result.Report,
		problemParts{
			"chart pins 1.0.0": {"withheld", "refuses its index"},
			"image registry.example/pinned@" + pinned.Digest().String(): {"wanted by its digest", "no platforms key"},
			"image registry.example/tagged:1":                           {"wanted by its digest"},
		},
		problemParts{"image registry.example/web:1": {"another digest", "signatures"}, "image registry.example/docker:1": {"another digest"}})
	if len(result.Trimmed) != 4 || site.get("charts.example/stable/pins/manifests/1.0.0") != "" || site.get("charts.example/stable/web/manifests/1.0.0") == "" {
		t.Errorf("it pushed %+v", result)
	}
	crane := NewClient(t, "crane")
	for _, repo := range []string{"web", "docker"} {
		crane.Run("validate", "--remote", site.Host+"/mirror/registry.example/"+repo+":1", "--platform", "linux/amd64")
	}
	site.takeWrites()
	a.Exit(1, site.push())
	site.expectNoWrites("by a second push")

	lenient := inFrontOf(t, StartRegistry(t, t.TempDir(), "validation: {manifests: {indexes: {platforms: none}}}").Host)
	reportHas(t, pushAndReport(t, a.Client, 0, lenient.push()).Report, nil, nil)
	crane.Run("validate", "--remote", lenient.Host+"/mirror/registry.example/pinned@"+pinned.Digest().String(), "--platform", "linux/amd64")

	// A delta finds the index that it leaves out, though the registry has only the trimmed one.
	a.Configure(standIns(up), "platforms: [linux/amd64]", `charts: [{repo: "https://charts.example/stable", name: web}]`)
	a.Run("inventory", "-o", "inventory.txt")
	a.Run("export", "delta.tar", "--for", "inventory.txt")
	a.Exit(0, site.push("--from", "delta.tar"), "1 chart (0 new), 1 image (0 new)")
	site.expectNoWrites("by a delta with nothing new")

	a.Configure(selection...)
	a.Run("sync")
	reportHas(t, pushAndReport(t, a.Client, 0, site.push()).Report, nil, nil)
	site.expect("registry.example/web", "1", byTag)
	site.expect("registry.example/docker", "1", docker)
	site.expect("registry.example/pinned", pinned.Digest().String(), pinned)
}

func TestPushFromBundlesKeepsTheirOrderAndTheirTrust(t *testing.T) {
	t.Parallel()
	up, site := upstream.Start(t), startSiteRegistry(t)
	first := up.Push("app", "stable", upstream.Image{Seed: "app", Layers: 2}.Build())
	shop(up)
	a := New(t, standIns(up), shopConfig, "images: [registry.example/app:stable]")
	a.Run("sync")
	a.Run("export", "first.tar")
	a.Run("inventory", "-o", "inventory.txt")
	second := up.Push("app", "stable", upstream.Image{Seed: "app", Layers: 3}.Build())
	added := up.Push("added", "1", upstream.Image{Seed: "app", Layers: 4}.Build())
	a.Configure(standIns(up), shopConfig, "images: [registry.example/app:stable, registry.example/added:1]")
	a.Run("sync")
	shareKey(t, a, a)
	a.Run("export", "delta.tar", "--for", "inventory.txt", "--sign", "export.key")
	carrier := NewClient(t, "atoll")
	carrier.Write("first.tar.gz", packGzip(a.Read("first.tar")))
	carrier.Write("delta.tar", a.Read("delta.tar"))
	damaged := a.Read("first.tar")
	damaged[strings.Index(string(damaged), string(first.Layers[0].Bytes()))+20]++
	carrier.Write("damaged.tar", damaged)

	carrier.Exit(1, site.push("--from", "damaged.tar"), "does not match that digest")
	carrier.Exit(1, site.push("--from", carrier.Write("chart.tgz", upstream.Chart{Name: "x", Version: "1.0.0"}.Archive())), "it is no bundle")
	carrier.Exit(2, site.push("--from", "absent.tar"), "there is no file absent.tar")
	carrier.Write("strict.yaml", []byte("trustedKeys: ["+filepath.Join(a.Dir, "export.pub")+"]"))
	carrier.Exit(1, site.push("--from", "first.tar.gz", "--config", "strict.yaml"), "it is not signed, and trustedKeys is set")
	early := carrier.Exit(1, site.push("--from", "delta.tar"), "chart shop 1.0.0", "image registry.example/app:stable: blob "+first.Layers[0].Digest().String(), "push the earlier bundle first")
	Lacks(t, early.Output(), "pushed ")
	site.expectNoWrites("by bundles that are refused")

	carrier.Run(site.push("--from", "first.tar.gz")...)
	site.expect("registry.example/app", "stable", first)
	carrier.Exit(0, site.push("--from", "delta.tar", "--config", "strict.yaml"), fmt.Sprintf("moved %s/mirror/registry.example/app:stable from %s to %s", site.Host, first.Digest(), second.Digest()))
	site.expect("registry.example/added", "1", added)
	carrier.Exit(0, site.push("--from", "first.tar.gz"), "stays at "+second.Digest().String(), "--force")
	site.expect("registry.example/app", "stable", second)
	carrier.Run(site.push("--from", "first.tar.gz", "--force")...)
	site.expect("registry.example/app", "stable", first)
}

func TestOneRefusalStopsOnlyTheChartsThatNeedIt(t *testing.T) {
	t.Parallel()
	up, site := upstream.Start(t), startSiteRegistry(t)
	_, image := publishSite(up)
	other := up.Push("other", "1", upstream.Image{Seed: "other"}.Build())
	altered := up.Push("altered", "1", upstream.Image{Seed: "altered"}.Build())
	a := New(t, standIns(up), siteChart, "images: [registry.example/other:1, registry.example/altered:1]")
	a.Run("sync")
	site.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.Contains(r.URL.Path, "/team/app/"):
			http.Error(w, `{"errors":[{"code":"NAME_UNKNOWN","message":"no such repository"}]}`, http.StatusNotFound)
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/altered/manifests/1"):
			_, _ = w.Write(other.Bytes())
		default:
			return false
		}
		return true
	})
	reportHas(t, pushAndReport(t, a.Client, 1, site.push()).Report, problemParts{
		"image registry.example/team/app:1": {"create the repository mirror/registry.example/team/app"},
		"chart site 1.0.0":                  {"withheld", "registry.example/team/app:1"},
		"image registry.example/altered:1":  {"accepted " + altered.Digest().String() + ", but serves " + other.Digest().String()},
	}, nil)
	site.expect("registry.example/other", "1", other)
	if site.get("charts.example/stable/db/manifests/1.4.0") == "" || site.get("registry.example/charts/site/manifests/1.0.0") != "" {
		t.Error("it has not withheld just the chart whose image failed")
	}
	site.intercept(nil)
	a.Exit(0, site.push(), "4 charts (1 new), 3 images (1 new)")
	site.expect("registry.example/team/app", "1", image)
}
