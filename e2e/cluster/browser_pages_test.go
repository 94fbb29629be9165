//go:build cluster

package cluster

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestAnOperatorFindsEachAnswerInChromium(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		useEmptyDisk(t)
		up, standIns := shop(t)
		a, addresses := browsedAtoll(t)
		a.Synced()
		b := startBrowser(t)
		b.open("/")
		b.await("main", "Atoll is healthy", "Nothing is stored yet")
		b.look("empty")

		a.Reload(shopConfig, standIns, addresses)
		Eventually(t, "the charts", func() bool { return len(a.AwaitSync().Charts) > 0 })
		b.open("/")
		b.await("main", "Atoll is healthy", "5 charts", "4 images")
		b.look("overview")

		// By keyboard alone: the first stop skips the header, and "/" leads to the search.
		run(b, chromedp.KeyEvent("\t"))
		Contains(t, b.eval("document.activeElement.innerText + getComputedStyle(document.activeElement).outlineStyle"), "Skip to the content", "solid")
		run(b, chromedp.KeyEvent("/\bstorefront\r")) // chromedp types a key even if the page prevented that
		b.await("h1", "Results for “storefront”")
		b.look("search")
		b.press(".listing a")
		b.await("#verdict", "Ready to install", "postgresql", "common", "postgres:17.5", "present")
		b.await("#rewritten", "oci://atoll.internal:5000/charts.example.com/stable")
		b.await("#readme table", "How many pods")
		b.look("chart")

		b.press("#commands .copy")
		b.await("#commands .copy", "Copied")
		Contains(t, b.eval("getSelection()"), "helm install storefront oci://atoll.internal:5000/charts.example.com/stable/storefront --version 2.4.0 --plain-http")

		b.press(`#needs a[href*="library/postgres"]`)
		b.await("#why", "storefront 2.4.0")
		b.await("main", "linux/arm64", "skipped", "Signature", "SBOM")
		b.look("image")
		for path, want := range map[string]string{"charts": "An in-memory cache", "images": "1.27.5", "connect?target=containerd": "hosts.toml", "charts/nothing": "Not found"} {
			b.open("/ui/" + path)
			b.await("main", want)
			b.look(strings.NewReplacer("?target=", "-", "/", "-").Replace(path))
		}

		light := b.eval("getComputedStyle(document.body).backgroundColor")
		if b.resize(1280, "dark"); b.eval("getComputedStyle(document.body).backgroundColor") == light {
			t.Error("the page has no dark colours")
		}

		// An admin logs in, starts a sync, and watches it with no reload.
		failing := shopConfig + `images: ["ghcr.io/example/reports:3.1"]`
		a.Reload(failing, standIns, addresses, "auth: {htpasswd: users, anonymous: pull, admin: [ops]}")
		Eventually(t, "the failure", func() bool { return len(a.AwaitSync().Failures) > 0 })
		b.open("/")
		b.await("main", "1 problem needs attention", "reports:3.1", "atoll.yaml:5", "Log in to sync")
		b.look("failing")
		run(b, chromedp.Navigate("http://"+url.UserPassword("ops", Password("ops")).String()+"@"+browserHost+":5000/?login"))
		b.open("/ui/charts")
		b.await(".user", "ops")
		b.open("/")
		gate := upstream.NewGate()
		reports := upstream.Image{Seed: "reports", LayerSize: 3 << 20}.Build()
		up.Script("GET /v2/*/blobs/"+reports.Layers[0].Digest().String(), 1, gate.HoldAfter(2<<20))
		up.Push("example/reports", "3.1", reports)
		b.press("#sync")
		b.await("#running", "image ghcr.io/example/reports:3.1", "of 3.")
		b.look("running")
		gate.Release()
		b.await("h1", "Atoll is healthy")

		// With no JavaScript, forms and links do it all, and no button is dead.
		b.must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
		before := a.AwaitSync().Started
		b.open("/")
		b.press("#sync")
		Eventually(t, "the sync", func() bool { return a.AwaitSync().Started.After(before) })
		b.open("/ui/images?limit=2")
		b.press("[rel=next]")
		b.await(".pager", "2 of 3")
		b.press(".listing a")
		b.await("#commands", "docker pull")
		Lacks(t, b.eval("document.body.innerText"), "Copy")
	})
}

func TestAChartsTextStaysTextInChromium(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`
		chart := upstream.Chart{Name: "odd", Version: "1.0.0", Images: []string{"example.com/absent:1"}}
		chart.Files = map[string]string{
			"Chart.yaml": chart.Tree()["Chart.yaml"] + "home: javascript:alert(1)\nicon: http://icons.example/a.png\ndescription: |\n  " + markup + "\n",
			"README.md": markup + "\n\n[a](javascript:alert(1)) ![logo](http://images.example/a.png) <a href=\" JavaScript:alert(1)\">b</a> " + strings.Repeat("long", 200) +
				"\n\n<style>body{display:none}</style><p style=color:red>red</p></article></section><table><tr><td><a href=https://example.com>left open",
		}
		a, _ := browsedAtoll(t)
		a.Start()
		helm := NewClient(t, "helm4")
		helm.Run("push", helm.Write("odd.tgz", chart.Archive()), "oci://"+a.Host+"/charts", "--plain-http")

		b := startBrowser(t)
		b.open("/ui/charts/charts/odd")
		b.await("main", "It will not install", "example.com/absent:1", markup, "left open")
		b.look("incomplete")
		for what, expression := range map[string]string{
			"a script ran":               "document.title == 'ran'",
			"something loads or styles":  "!!document.querySelector('main :is(img, script, style, [style])')",
			"a link runs a script":       "[...document.links].some(a => a.protocol == 'javascript:')",
			"the README took the layout": "!document.querySelector('.columns > aside #versions')",
		} {
			if b.eval(expression) != "false" {
				t.Error(what)
			}
		}
	})
}
