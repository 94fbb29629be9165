//go:build cluster

package cluster

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// The steps run in order, and each leaves the site as healthy as it found it.
func TestThePagesTellTheTruthInChromium(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		useEmptyDisk(t)
		addHosts(t, "127.0.0.1", browserHost)
		s := newBrowsedSite(t)
		for _, step := range []struct {
			name string
			test func(*testing.T, *browsedSite, *browser)
		}{
			{"a search finds a name or a digest in any spelling", searchFindsAnySpelling},
			{"a lost layer shows at once", lostLayerShows},
			{"a chart's heading agrees with its list", headingAgreesWithList},
			{"a withheld version is told of", withheldVersionShows},
			{"the overview updates under a selection", overviewUpdatesUnderSelection},
			{"a page says when Atoll hangs", pageSaysWhenStale},
			{"a chart and an image share a name", chartAndImageShareName},
			{"Connect says when its host is no address", connectNamesOtherHost},
			{"a dependency by range has its parents", rangeHasParents},
			{"a phone has the versions near the top", phoneHasVersionsOnTop},
			{"copied commands work in another folder", copiedCommandsWork},
			{"each source has its verdict", sourcesHaveVerdicts},
			{"signers, quotas and misses are shown", newThingsShow},
			{"a login can be cancelled and ended", loginFromStartToEnd},
		} {
			t.Run(step.name, func(t *testing.T) {
				s.browser.t = t
				step.test(t, s, s.browser)
			})
		}
	})
}

func searchFindsAnySpelling(t *testing.T, s *browsedSite, b *browser) {
	const (
		toolPage = "/ui/images/" + toolImage + "?tag=1.0"
		nginx    = "/ui/images/docker.io/library/nginx?tag=1.27.5"
		gateway  = "/ui/charts/" + shopCharts + "gateway?version=1.8.3"
	)
	pinned := s.pinned.Digest()
	pinnedPage := "/ui/images/" + toolImage + "?digest=" + url.QueryEscape(pinned.String())
	arm := s.tool.Children[1]
	for _, c := range []struct{ search, link, text string }{
		{pinned.String(), pinnedPage, "needed by atoll.yaml:4"},
		{pinned.Encoded()[:12], pinnedPage, "with no tag"},
		{toolImage + ":1.0@" + pinned.String(), pinnedPage, "atoll.yaml:4"},
		{"docker-pullable://" + toolImage + "@" + s.tool.Digest().String(), toolPage, "needed by atoll.yaml:3"},
		{arm.Digest().String(), toolPage, "The linux/arm64 image of 1.0 · needed by atoll.yaml:3"},
		{arm.Config.Digest().Encoded()[:13], toolPage, "The ID of 1.0"},
		{"failed to copy: could not fetch content descriptor " + arm.Layers[0].Digest().String() + " (application/vnd.oci.image.layer.v1.tar+gzip) from remote: not found", toolPage, "A layer of 1.0"},
		{"index.docker.io/nginx:1.27.5", nginx, "needed by gateway 1.8.3"},
		{browserHost + ":5000/docker.io/library/nginx:1.27.5", nginx, "gateway"},
		{`Failed to pull image "nginx:1.27.5": rpc error: code = NotFound desc = failed to resolve reference "docker.io/library/nginx:1.27.5": not found`, nginx, "gateway"},
		{`Head "http://10.0.0.5:5000/v2/library/nginx/manifests/1.27.5?ns=docker.io": connection refused`, nginx, "gateway"},
		{"Error response from daemon: manifest for nginx:9 not found: manifest unknown", "/ui/images/docker.io/library/nginx", "It has no stored 9"},
		{`Error: chart "gateway" version "1.8.3" not found in https://charts.example.com/stable repository`, gateway, "The proxy"},
		{"oci://" + browserHost + ":5000/" + shopCharts + "gateway:1.8.3", gateway, "The proxy"},
		{"gateway-1.8.3", gateway, "The proxy"},
	} {
		b.open("/ui/search?q=" + url.QueryEscape(c.search))
		Contains(t, b.eval("document.querySelector('main').innerText"), c.text)
		if links := b.eval("[...document.querySelectorAll('.listing > li')].map(row => row.querySelector('a').getAttribute('href'))"); links != c.link {
			t.Errorf("%s leads to %q, want %s", c.search, links, c.link)
		}
	}
	b.open("/ui/search?q=" + arm.Digest().String())
	b.look("search-digest")
	b.open("/ui/images/" + toolImage + "?digest=" + arm.Digest().String())
	b.await("#why", "atoll.yaml:3", "It is a part of 1.0")
}

func lostLayerShows(t *testing.T, s *browsedSite, b *browser) {
	const image, chart = "/ui/images/docker.io/library/nginx", "/ui/charts/" + shopCharts + "gateway"
	index := Decode[struct{ Manifests []struct{ Digest string } }](t, s.Get("/v2/docker.io/library/nginx/manifests/1.27.5"))
	manifest := Decode[struct{ Layers []struct{ Digest string } }](t, s.Get("/v2/docker.io/library/nginx/manifests/"+index.Manifests[0].Digest))
	hex := strings.TrimPrefix(manifest.Layers[0].Digest, "sha256:")
	layer := filepath.Join(s.Data(), "docker/registry/v2/blobs/sha256", hex[:2], hex, "data")

	// Each page is seen first with the layer, which fills the store's caches.
	for _, c := range []struct{ path, before, after string }{
		{"/", "atoll verify passes", "atoll verify fails"},
		{chart, "All that it needs is stored", "It will not install"},
		{image, "gateway 1.8.3", "Some of it is not stored"},
	} {
		b.open(c.path)
		b.await("main", c.before)
		b.must(nil, os.Rename(layer, layer+".gone"))
		b.open(c.path)
		Lacks(t, b.eval("document.querySelector('main').innerText"), "ealthy", "Ready")
		b.await("main", c.after)
		if c.path == "/" {
			b.await("main", "1 problem needs attention", "chart gateway 1.8.3", hex)
			b.look("overview-lost")
			s.Exit(1, Args("verify"), hex)
		}
		b.must(nil, os.Rename(layer+".gone", layer))
	}
}

func headingAgreesWithList(t *testing.T, _ *browsedSite, b *browser) {
	for name, want := range map[string][2]string{"lean": {"without 1 skipped image", "skipped"}, "tested": {"without 1 missing part", "missing"}} {
		b.open("/ui/charts/" + shopCharts + name)
		b.await("#verdict h2", want[0])
		b.await("#needs .state", want[1])
		Lacks(t, b.eval("document.body.innerText"), "All that it needs")
		b.look("chart-" + name)
	}
}

func withheldVersionShows(t *testing.T, s *browsedSite, b *browser) {
	s.up.AddChart("stable", upstream.Chart{Name: "gateway", Version: "1.9.0", Images: []string{"docker.io/library/nginx:absent"}}.Archive())
	s.Exit(1, Args("sync"))
	b.open("/ui/charts/" + shopCharts + "gateway")
	b.await("#withheld-versions", "Version 1.9.0 is withheld", "nginx:absent", "add it to skipImages")
	b.await("#versions", "1.9.0", "withheld", "1.8.3")
	b.look("chart-withheld")
	b.open("/ui/charts/" + shopCharts + "gateway?version=1.9.0")
	b.await("main", "could not store", "nginx:absent", "add it to skipImages")

	s.up.Delist("stable", "gateway", "1.9.0")
	s.Run("sync")
	b.open("/ui/charts/" + shopCharts + "gateway")
	Lacks(t, b.eval("document.body.innerText"), "withheld")
}

func overviewUpdatesUnderSelection(t *testing.T, s *browsedSite, b *browser) {
	gate := upstream.NewGate()
	defer gate.Release()
	s.up.Script("GET /stable/index.yaml", 1, gate.Hold())
	sync := s.Background("sync")
	gate.Wait(t, 1)
	b.open("/")
	b.await("h1", "A sync is running")
	b.press("#commands .copy")
	gate.Release()
	b.await("#verdict", "atoll verify passes")
	Contains(t, b.eval("getSelection()"), "atoll sync --config")
	sync.Wait()
}

// A second tab has a page that does not refresh itself, so that both kinds wait together.
func pageSaysWhenStale(t *testing.T, s *browsedSite, b *browser) {
	const askNow = "document.dispatchEvent(new Event('visibilitychange'))"
	other := b.newWindow()
	other.open("/ui/charts")
	b.open("/")
	b.await("#verdict", "atoll verify passes")
	b.must(nil, syscall.Kill(s.Daemon.Pid(), syscall.SIGSTOP))
	resume := func() { b.must(nil, syscall.Kill(s.Daemon.Pid(), syscall.SIGCONT)) }
	defer resume()
	for _, page := range []*browser{b, other} {
		page.eval(askNow)
	}
	for _, page := range []*browser{b, other} {
		page.await("#stale:not([hidden])", "Atoll does not answer")
	}
	b.look("stale")
	resume()
	Eventually(t, "the notice to go", func() bool { return b.eval("document.getElementById('stale').hidden") == "true" })
}

func chartAndImageShareName(t *testing.T, s *browsedSite, b *browser) {
	s.push(t, "team/app", "1.0.0", upstream.ChartArtifact(upstream.Chart{Name: "app", Version: "1.0.0"}.Archive(), nil))
	s.push(t, "team/app", "latest", upstream.Image{Seed: "app"}.Build())
	b.open("/ui/charts?q=team")
	b.await(".listing", "team/app", "1.0.0")
	b.open("/ui/images?q=team")
	b.await(".listing", "team/app", "latest")
	Lacks(t, b.eval("document.querySelector('.listing').innerText"), "1.0.0")
	b.press(".listing a")
	b.await("h1", "app latest")
	Contains(t, fmt.Sprint(s.Status().Images), "{team/app [latest]}")
}

func connectNamesOtherHost(t *testing.T, _ *browsedSite, b *browser) {
	b.open("/ui/connect")
	Lacks(t, b.eval("document.body.innerText"), "is not among")
	run(b, chromedp.Navigate("http://"+browserHost+".localhost:5000/ui/connect"))
	b.await(".verdict.warning:not(#stale)", browserHost+".localhost:5000, which is not among Atoll's addresses, so what follows leads to http://"+browserHost+":5000")
	b.look("connect-elsewhere")
	run(b, chromedp.Navigate("http://"+browserHost+".example:5000/ui/connect"))
	b.await("body", "is not one; add it to addresses")
}

func rangeHasParents(t *testing.T, s *browsedSite, b *browser) {
	parent := upstream.Chart{Name: "parent", Version: "1.0.0", Dependencies: []upstream.Dependency{{Name: "app", Version: "^1", Repository: "oci://" + browserHost + ":5000/team"}}}
	s.push(t, "team/parent", "1.0.0", upstream.ChartArtifact(parent.Archive(), nil))
	s.push(t, "team/app", "1.1.0", upstream.ChartArtifact(upstream.Chart{Name: "app", Version: "1.1.0"}.Archive(), nil))
	b.open("/ui/charts/team/app")
	b.await("#why", "parent 1.0.0")

	// This version comes after the parent's sync, and is the one that Helm would take.
	s.up.AddChart("stable", upstream.Chart{Name: "common", Version: "2.40.0"}.Archive())
	s.config[4] += "\n  - {repo: https://charts.example.com/stable, name: common}"
	s.reload()
	Contains(t, s.Get("/api/v1/charts/"+shopCharts+"common?version=2.40.0"), `"chart":"`+shopCharts+`ranged"`)
	b.open("/ui/charts/" + shopCharts + "common?version=2.40.0")
	b.await("#why", "ranged 1.0.0")
}

func phoneHasVersionsOnTop(t *testing.T, _ *browsedSite, b *browser) {
	b.resize(360, "light")
	defer b.resize(1280, "light")
	for path, card := range map[string]string{"/ui/charts/" + shopCharts + "storefront": "#versions", "/ui/images/" + toolImage: "#tags"} {
		b.open(path)
		if bottom, _ := strconv.ParseFloat(b.eval(fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().bottom", card)), 64); bottom == 0 || bottom > 500 {
			t.Errorf("%s ends %v pixels down %s", card, bottom, path)
		}
	}
}

func copiedCommandsWork(t *testing.T, _ *browsedSite, b *browser) {
	sh := newTerminal(t, "helm4")
	b.open("/ui/charts/" + shopCharts + strings.ToLower(longChart))
	b.await("#verdict", "Ready")
	b.runCopied("#commands", 3, sh)
	b.runCopied("#commands", 3, newTerminal(t, "helm3"))
	b.open("/ui/connect?target=containerd")
	b.runCopied("#setup figure:first-child", 1, sh)
	b.open("/ui/sources")
	b.runCopied(".source", 1, sh)
	b.open("/")
	b.runCopied("#commands", 2, sh)
}

func sourcesHaveVerdicts(t *testing.T, s *browsedSite, b *browser) {
	const pods = "apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec:\n  containers:\n    - {name: main, image: %q}\n---\n"
	s.Write("lab/pods.yaml", fmt.Appendf(nil, pods+pods, "typo", "Not An Image", "gone", "ghcr.io/example/gone:1"))
	s.config[0] = `sources: [./prod, ./lab, {exec: [sh, -c, "cat prod/shop.yaml", a-secret]}]`
	s.reload()
	b.open("/ui/sources")
	b.await(".source:nth-child(1)", "prod", "complete", "prod/shop.yaml:6")
	b.await(".source:nth-child(2)", "lab", "incomplete", "1 unresolved line", "lab/pods.yaml:6", "is not an image reference", "ghcr.io/example/gone:1")
	b.await(".source:nth-child(3)", "The output of sh", "complete")
	Lacks(t, b.eval("document.querySelector('.source').innerText"), "incomplete")
	Lacks(t, b.eval("document.body.innerHTML")+s.Get("/api/v1/sources"), "a-secret")
	s.Exit(0, Args("verify ./prod"))
	s.Exit(1, Args("verify ./lab"), "lab/pods.yaml:6")
	b.look("sources")

	b.press(".source li a")
	b.await("#verdict", "Ready to install")
	b.press(`#needs a[href*="library/postgres"]`)
	b.await("#why", "prod/shop.yaml:6\nstorefront 2.4.0\npostgresql 16.7.2\npostgres")
	b.look("image-path")
	s.config[0] = "sources: [./prod]"
}

func newThingsShow(t *testing.T, s *browsedSite, b *browser) {
	s.reload()
	s.Run("gc")
	b.open("/")
	b.await("#quotas", "of 1000 pulls in 6h left", "of 10 GB")
	b.await("#verdict", "atoll verify passes")
	b.look("overview-quotas")
	b.press(`a[href="/ui/signers"]`)
	b.await("main", "tool:1.0", "Signed by cosign.pub", "verified")
	b.look("signers")
	b.open("/ui/files")
	b.await("main", "install.sh", "atoll.yaml:")
	b.look("files")

	s.reload("offline: true")
	s.Has("/v2/docker.io/library/redis/manifests/8")
	b.open("/")
	b.look("overview-offline")
	b.press("#wanted header a")
	b.await("h1", "Misses")
	b.await("main", "docker.io/library/redis:8")
	b.look("misses")
	sh := newTerminal(t, "helm4")
	b.runCopied("main", 1, sh)
	Contains(t, string(sh.Read("inventory.txt")), "docker.io/library/redis:8")
}
