package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func wantNoLogin(t *testing.T, up *upstream.Server) {
	t.Helper()
	for _, request := range up.Requests() {
		if strings.HasPrefix(request.Header.Get("Authorization"), "Basic") {
			t.Errorf("%s carried a login", request)
		}
	}
}

// wantAllRefused asks in every way for a repository and for a chart of its name, and expects no connection.
func wantAllRefused(t *testing.T, up *upstream.Server, a *Atoll, host, repo string) {
	t.Helper()
	image := upstream.Image{Seed: "never"}.Build()
	up.ResetTraffic()
	for _, route := range []string{"manifests/1.0.0", "manifests/" + image.Digest().String(), "blobs/" + image.Config.Digest().String(), "tags/list"} {
		for _, path := range []string{"/v2/HOST/REPO/" + route, "/v2/original/HOST/REPO/" + route, "/v2/REPO/" + route + "?ns=HOST"} {
			for _, method := range []string{http.MethodGet, http.MethodHead} {
				path := strings.NewReplacer("HOST", host, "REPO", repo).Replace(path)
				if got := a.Do(method, path, "").Status; got != http.StatusNotFound {
					t.Errorf("%s %s: status %d, want 404", method, path, got)
				}
			}
		}
	}
	a.Get("/v2/" + host + "/" + repo + "/referrers/" + image.Digest().String())
	a.Expect(http.StatusNotFound, "/"+host+"/"+repo+"/index.yaml")
	a.Expect(http.StatusNotFound, "/"+host+"/"+repo+"-1.0.0.tgz")
	if n := up.Connections() + len(up.Requests()); n != 0 {
		t.Errorf("%s/%s reached the upstream: %v", host, repo, up.Requests())
	}
}

func TestNothingOutsideOnDemandCausesAConnection(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	const narrow = `onDemand: ["registry.example/team/**"]`
	a := New(t, narrow, "defaultUpstream: docker.io", standIns(up)).Start()
	wantAllRefused(t, up, a, "registry.example", "teammate/app")
	wantAllRefused(t, up, a, "charts.example", "team/app")
	wantAllRefused(t, up, a, "docker.io", "library/app")
	a.Expect(http.StatusNotFound, "/v2/library/app/manifests/1")
	a.Expect(http.StatusNotFound, "/v2/"+strings.Replace(up.Host(), ":", "_", 1)+"/app/manifests/1")
	a.Expect(http.StatusNotFound, "/v2/app/manifests/1?ns="+up.Host())
	wantUpstreamCount(t, up, "/*", 0)

	image := up.Push("team/app", "1", upstream.Image{Seed: "app"}.Build())
	wantDigestAt(t, a, "/v2/team/app/manifests/1?ns=registry.example", image)
	awaitCompleted(t, up, a, "team/app", image)

	a.Reload(standIns(up)) // the default list, to which an entry under upstreams adds nothing
	wantAllRefused(t, up, a, "registry.example", "team/other")
	a.Reload("onDemand: []", standIns(up))
	wantAllRefused(t, up, a, "docker.io", "library/app")

	a.Reload(narrow, "offline: true", "tagTTL: 1ms", standIns(up))
	for _, restarted := range []bool{false, true} {
		if restarted {
			a.Stop()
			a.Start()
		}
		wantAllRefused(t, up, a, "registry.example", "team/other")
		wantDigestAt(t, a, manifestPath("team/app", "1"), image)
		Contains(t, a.Get("/v2/registry.example/team/app/tags/list"), `["1"]`)
		wantUpstreamCount(t, up, "/*", 0)
	}
}

func TestOnlyAWrittenPatternUsesCredentialsAndOnlyTheConfigs(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("robot", "hunter2")
	image := up.Push("team/app", "1", upstream.Image{Seed: "app"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	hosts := fmt.Sprintf(`
upstreams:
  docker.io: {url: %[1]q, credentials: {username: robot, password: hunter2}}
  charts.example: {url: %[1]q, credentials: {username: robot, password: hunter2}}
  registry.example: {url: %[1]q}`, up.URL())
	a := New(t, hosts)
	login := base64.StdEncoding.EncodeToString([]byte("robot:hunter2"))
	a.Write(".docker/config.json", fmt.Appendf(nil, `{"auths": {"registry.example": {"auth": %[1]q}, %[2]q: {"auth": %[1]q}}}`, login, up.Host()))
	a.Start()

	refusal := a.Expect(http.StatusForbidden, "/v2/docker.io/team/app/manifests/1").Body
	Contains(t, refusal, "onDemand")
	a.Reload("onDemand: [docker.io, registry.example, charts.example]", hosts)
	Contains(t, a.Expect(http.StatusForbidden, manifestPath("team/app", "1")).Body, "set credentials for registry.example")
	wantNoLogin(t, up)

	wantDigestAt(t, a, "/v2/docker.io/team/app/manifests/1", image)
	a.Get("/charts.example/stable/web-1.0.0.tgz")
	Lacks(t, a.Daemon.Log()+refusal, "hunter2", login)
}

func TestTheConfigOutranksPullThrough(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	old, next := upstream.Image{Seed: "old"}.Build(), upstream.Image{Seed: "next"}.Build()
	moveTags := func(to upstream.Artifact) {
		for _, tag := range []string{"named", "1.0.0", "free"} {
			up.Push("app", tag, to)
		}
	}
	moveTags(old)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		up.AddChart("stable", upstream.Chart{Name: "web", Version: version}.Archive())
		up.AddChart("stable", upstream.Chart{Name: "free", Version: version}.Archive())
		up.PushChart("charts", upstream.Chart{Name: "web", Version: version}.Archive())
	}
	config := onDemandBoth + standIns(up) + `
tagTTL: 1ms
images: ["registry.example/app:named", {repo: registry.example/app, versions: "1.x"}]
charts:
  - {repo: "https://charts.example/stable", name: web, versions: 1.0.0, images: none}
  - {repo: "oci://registry.example/charts", name: web, versions: 1.0.0, images: none}
`
	a := New(t, config)
	a.Run("lock", "-o", "atoll.lock")
	a.Synced().Get(manifestPath("app", "free"))
	moveTags(next)
	up.ResetTraffic()
	Eventually(t, "the free tag to move", func() bool { return digestAt(a, manifestPath("app", "free")) == next.Digest() })
	for _, tag := range []string{"named", "1.0.0"} {
		wantDigestAt(t, a, manifestPath("app", tag), old)
		wantUpstreamCount(t, up, "/v2/app/manifests/"+tag, 0)
	}

	Eventually(t, "the upstream's index", func() bool { return strings.Contains(a.Get("/charts.example/stable/index.yaml"), "free-2.0.0.tgz") })
	for _, folder := range []string{"/charts.example/stable", "/registry.example/charts"} {
		Lacks(t, a.Get(folder+"/index.yaml"), "web-2.0.0")
		Contains(t, a.Get("/v2"+folder+"/web/tags/list"), `["1.0.0"]`)
		a.Expect(http.StatusNotFound, folder+"/web-2.0.0.tgz")
		a.Expect(http.StatusNotFound, "/v2"+folder+"/web/manifests/2.0.0")
	}
	wantUpstreamCount(t, up, "/*web*", 0)

	// A client that comes before the first sync has ended gets what the lock pins.
	up.Script("/v2/app/blobs/*", upstream.Always, upstream.Hang())
	locked := New(t, config, "lock: atoll.lock")
	locked.Write("atoll.lock", a.Read("atoll.lock"))
	locked.Start()
	for _, tag := range []string{"named", "1.0.0", "named"} {
		wantDigestAt(t, locked, manifestPath("app", tag), old)
		wantUpstreamCount(t, up, "/v2/app/manifests/"+tag, 0)
	}
}

func TestABareNameFallsBackOnlyToTheDefaultUpstream(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Build())
	up.Push("team/app", "2", image)
	a, crane := New(t, standIns(up)).Start(), NewClient(t, "crane")
	a.Expect(http.StatusNotFound, "/v2/library/app/manifests/1")
	wantUpstreamCount(t, up, "/*", 0)

	a.Reload("defaultUpstream: docker.io", standIns(up))
	crane.Run("copy", a.Host+"/library/app:1", a.Host+"/team/app:1")
	wantDigestAt(t, a, "/v2/app/manifests/1", image)
	wantDigestAt(t, a, "/v2/docker.io/library/app/manifests/1", image)
	wantUpstreamCount(t, up, "GET /v2/library/app/manifests/*", 1)

	a.Expect(http.StatusNotFound, "/v2/team/app/manifests/2")
	wantUpstreamCount(t, up, "/v2/team/app/manifests/2", 0)
	a.Expect(http.StatusNotFound, "/v2/app/manifests/9.9.9")
	wantUpstreamCount(t, up, "/*index.yaml", 0)
}

func TestAVersionFetchedBeforeItsChartWasConfiguredIsNotListed(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	for _, version := range []string{"1.0.0", "v2.0.0"} {
		up.AddChart("", upstream.Chart{Name: "web", Version: version}.Archive())
	}
	for _, version := range []string{"1.0.0", "v2.0.0"} {
		a.Get("/charts.example/web-" + version + ".tgz")
	}
	a.Reload(onDemandBoth, standIns(up), `charts: [{repo: "https://charts.example", name: web, versions: "1.x", images: none}]`)
	a.AwaitSync()
	if got := indexedVersions(t, a, "", "web") + " " + indexedVersions(t, a, "/charts.example", "web"); got != "1.0.0 1.0.0" {
		t.Errorf("the indexes list %s", got)
	}
	Contains(t, a.Get("/v2/charts.example/web/tags/list"), `["1.0.0"]`)
	a.Get("/charts.example/web-v2.0.0.tgz")
}

func TestAnUpstreamCannotHaveAtollLogInElsewhereForAClient(t *testing.T) {
	t.Parallel()
	up, private := upstream.Start(t), upstream.Start(t)
	private.RequireBasic("robot", "secret")
	archive := upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()
	private.Push("app", "1", upstream.Image{Seed: "private"}.Build())
	link := private.URL() + private.AddChart("", archive)
	up.AddChart("", archive, func(e *upstream.Entry) { e.URLs = []string{link} })
	up.Script("/v2/app/*", upstream.Always, upstream.Redirect(private.URL()))
	a := New(t, onDemandBoth, standIns(up)+`  "`+private.Host()+`": {credentials: {username: robot, password: secret}}`).Start()

	for _, path := range []string{"/charts.example/web-1.0.0.tgz", manifestPath("app", "1")} {
		before := private.Count("*")
		if a.Has(path) || private.Count("*") == before {
			t.Errorf("%s was served, or was never followed to the private host", path)
		}
	}
	wantNoLogin(t, private)
}
