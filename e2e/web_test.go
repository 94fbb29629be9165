package e2e

import (
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

var ownLink = regexp.MustCompile(`(?:href|src)="(/[^"]*)"`)

// crawl gets every page that / leads to, and returns them by path.
func crawl(t *testing.T, a *Atoll) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for todo := []string{"/"}; len(todo) > 0; todo = todo[1:] {
		if _, seen := pages[todo[0]]; seen {
			continue
		}
		page := a.Expect(http.StatusOK, todo[0])
		if pages[todo[0]] = page.Body; strings.HasPrefix(page.Header.Get("Content-Type"), "text/html") {
			Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
			Lacks(t, page.Header.Get("Content-Security-Policy")+page.Body, "unsafe-", "<style", " style=", "<script>", "ZgotmplZ")
			for _, link := range ownLink.FindAllStringSubmatch(page.Body, -1) {
				todo = append(todo, html.UnescapeString(link[1]))
			}
		}
	}
	return pages
}

func dataFiles(t *testing.T, a *Atoll) (files []string) {
	t.Helper()
	err := filepath.WalkDir(a.Data(), func(path string, entry fs.DirEntry, err error) error {
		// The collector saves its schedule at some time after a start, and the audit log settles its last lines.
		// The overview's check keeps its renders in the cache, as atoll verify does.
		if strings.HasSuffix(path, "/atoll/cache") {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), "gc.json") || entry.Name() == "head.jsonl" {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestViewingPagesFetchesNothingStoresNothingAndCountsNothing(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	pushSeeded(up, "absent:1")
	a := New(t, shopConfig, "onDemand: [registry.example, charts.example]", standIns(up)).Synced()
	pushArtifact(t, a, "charts/own", "1.0.0", upstream.ChartArtifact(upstream.Chart{Name: "own", Version: "1.0.0", Images: []string{"registry.example/absent:1"}}.Archive(), nil))

	for _, offline := range []bool{false, true} {
		if offline {
			a.Configure(shopConfig, "offline: true")
			a.Start()
		}
		before := dataFiles(t, a)
		up.ResetTraffic()
		checkedChart(t, a, "charts/own")
		pages := crawl(t, a)
		Contains(t, pages["/ui/charts/charts/own?version=1.0.0"], "It will not install")
		Contains(t, pages["/ui/connect?target=containerd"], "hosts.toml", "BEGIN CERTIFICATE")
		a.Expect(http.StatusNotFound, "/ui/images/registry.example/absent?tag=1")
		a.Expect(http.StatusNotFound, "/ui/charts/charts.example/stable/absent")
		a.Stop() // which saves pulls and misses
		if diff := cmp.Diff(before, dataFiles(t, a)); diff != "" || len(up.Requests()) > 0 {
			t.Errorf("the upstream got %v, and the data folder changed by:\n%s", up.Requests(), diff)
		}
	}
}

func TestPagesShowWhatARequestSaysAsText(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	pushArtifact(t, a, "app", "1", seeded("app"))
	Contains(t, a.Get("/ui/images/app", "Host: atoll.corp:8080"), "docker pull atoll.corp:8080/app:1")
	odd := a.Get("/ui/images/app", "Host: a$(reboot)';b")
	Contains(t, odd, "docker pull "+a.Host+"/app:1")
	Lacks(t, odd, "reboot")
	for _, path := range Args("/ui/search?q= /ui/charts?q= /ui/images/app?q= /ui/images/app?tag= /ui/charts/ /ui/connect?target=") {
		page := a.Do(http.MethodGet, path+"%22%3E%3Cmarquee%3E", "").Body
		Contains(t, page, "&lt;marquee&gt;")
		Lacks(t, page, "<marquee>")
	}
}

func TestOnlyAnAdminsPageHasTheSyncButton(t *testing.T) {
	t.Parallel()
	const button = `action="/api/v1/sync"`
	Lacks(t, New(t).Start().Get("/", Basic("ops")), button, "Log in")

	a := startWithUsers(t, authAnonymousPull)
	Contains(t, a.Get("/"), `href="/?login"`)
	Lacks(t, a.Get("/")+a.Get("/", Basic("dev")), button)
	Contains(t, a.Expect(http.StatusUnauthorized, "/?login").Header.Get("WWW-Authenticate"), "Basic")
	Contains(t, a.Get("/?login", Basic("ops")), button)

	for origin, want := range map[string]int{a.URL(""): http.StatusOK, "http://other.example": http.StatusForbidden, "null": http.StatusForbidden} {
		if got := a.Do(http.MethodPost, "/api/v1/sync", "", Basic("ops"), "Accept: text/html", "Origin: "+origin); got.Status != want {
			t.Errorf("a form from %s ends in %d, want %d", origin, got.Status, want)
		}
	}

	a.Reload(authAnonymousNone)
	for _, path := range Args("/ /ui/charts /ui/connect /ui/sources /api/v1/overview /api/v1/setup") {
		a.Expect(http.StatusUnauthorized, path)
		Lacks(t, a.Expect(http.StatusUnauthorized, path, "Accept: text/html").Body, a.Host)
		a.Get(path, Basic("dev"))
	}
}
