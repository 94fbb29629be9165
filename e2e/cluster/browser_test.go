//go:build cluster

package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	. "github.com/atoll/atoll/e2e/harness"
)

// screenshots names the variable that holds a folder for a picture of each page.
const screenshots = "ATOLL_SCREENSHOTS"

// browserHost is no loopback name to a browser, which then treats plain HTTP as it does in a datacenter.
const browserHost = "atoll.internal"

// browser is one tab of Chromium. The test fails if a page logs an error or asks another host.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(Program(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * 127.0.0.1"), chromedp.Flag("no-proxy-server", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, name := range Args("disable-quic disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &browser{t: t, ctx: ctx}
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	go func() {
		for message, err := range console {
			// A page that is itself a refusal is logged too.
			if err == nil && (strings.Contains(message.URL, "/static/") || !strings.Contains(message.Text, "responded with a status of 40")) {
				b.complain("the console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	go func() {
		for event, err := range requests {
			if err == nil && !strings.Contains(event.Request.URL, browserHost) && !strings.HasPrefix(event.Request.URL, "data:") {
				b.complain("a page asked for %s", event.Request.URL)
			}
		}
	}()
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, complaint := range b.complaints {
			t.Error(complaint)
		}
	})
	b.resize(1280, "light")
	return b
}

// newWindow opens another, which closes with the test. Unlike a second tab it does not hide the first.
func (b *browser) newWindow() *browser {
	b.t.Helper()
	ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	b.t.Cleanup(cancel)
	return &browser{t: b.t, ctx: ctx}
}

func (b *browser) complain(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.complaints = append(b.complaints, fmt.Sprintf(format, args...))
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b *browser) must(_ any, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) resize(width int64, scheme string) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, 860))
	b.must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
}

func (b *browser) open(path string) {
	b.t.Helper()
	run(b, chromedp.Navigate("http://"+browserHost+":5000"+path))
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// await returns once the element's text holds each of want, on this page or one that is loading.
func (b *browser) await(selector string, want ...string) {
	b.t.Helper()
	for _, w := range want {
		var text string
		found := false
		b.t.Cleanup(func() {
			if !found {
				b.t.Logf("%s has:\n%s", selector, text)
			}
		})
		Eventually(b.t, fmt.Sprintf("%q in %s", w, selector), func() bool {
			var err error
			text, err = chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q)?.innerText || ''", selector)))
			found = err == nil && strings.Contains(text, w)
			return found
		})
	}
}

// press focuses an element and hits Enter, as a person with no mouse does.
func (b *browser) press(selector string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("document.querySelector(%q).focus()", selector))
	run(b, chromedp.KeyEvent("\r"))
}

// look checks that the page fits a phone, and takes its pictures if they are asked for.
func (b *browser) look(name string) {
	b.t.Helper()
	b.resize(360, "light")
	if width := b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); width != "0" {
		b.t.Errorf("%s is %s pixels wider than a narrow window", name, width)
	}
	defer b.resize(1280, "light")
	if os.Getenv(screenshots) == "" {
		return
	}
	b.picture(name+"-narrow", chromedp.FullScreenshot(100))
	b.resize(360, "dark")
	b.picture(name+"-narrow-dark", chromedp.FullScreenshot(100))
	b.resize(1280, "dark")
	b.picture(name+"-dark", chromedp.FullScreenshot(100))
	b.resize(1280, "light")
	b.picture(name, chromedp.CaptureScreenshot())
}

func (b *browser) picture(name string, take chromedp.Action[[]byte]) {
	b.t.Helper()
	b.must(nil, os.WriteFile(filepath.Join(os.Getenv(screenshots), name+".png"), run(b, take), 0o644))
}
