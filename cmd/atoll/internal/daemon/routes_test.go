package daemon

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/auth"
)

// Who gets past the guard to a route, where that is about secret/app.
const (
	anyone  = "nobody token stranger bob eve puller ann workload ops"
	users   = "bob eve puller ann workload ops" // and anyone, with anonymous: pull
	pullers = "eve puller ann workload ops"
	pushers = "ann workload ops"
	// somePushers may push to any name at all.
	somePushers = "bob eve ann workload ops"
	admins      = "ops"
)

// admitted has a line for each of the router's routes.
var admitted = map[string]string{
	"GET /healthz": anyone, "GET /readyz": anyone, "GET /ca.crt": anyone, "GET /transparent-ca.crt": anyone,
	"GET /v2/api/atoll-test-image/{rest}": anyone, "GET /ui/static/{file}": anyone,

	"GET /v2/": users + " stranger", "GET /v2/_catalog": users, "GET /metrics": users,
	"GET /v2/{other}": users, "/": users,
	"GET /{$}": users, "GET /ui/{$}": users, "GET /ui/search": users, "GET /ui/connect": users,
	"GET /ui/charts": users, "GET /ui/images": users, "GET /ui/files": users,
	"GET /ui/signers": users, "GET /api/v1/signers": users, "GET /ui/misses": users, "GET /api/v1/misses": users,
	"GET /api/v1/overview": users, "GET /api/v1/setup": users, "GET /api/v1/setup/{target}": users,
	"GET /api/v1/charts": users, "GET /api/v1/images": users, "GET /api/v1/files": users,

	"GET /v2/{name}/tags/list":             pullers,
	"GET /v2/{name}/referrers/{digest}":    pullers,
	"GET /v2/{name}/manifests/{reference}": pullers,
	"GET /v2/{name}/blobs/{digest}":        pullers,
	"GET /{folder}/index.yaml":             pullers,
	"GET /{folder}/{chart}-{version}.tgz":  pullers,
	"GET /{host}/{path}":                   pullers,
	"GET /ui/charts/{name...}":             pullers,
	"GET /ui/images/{name...}":             pullers,
	"GET /api/v1/charts/{name...}":         pullers,
	"GET /api/v1/images/{name...}":         pullers,
	"GET /api/v1/status":                   pullers,
	"GET /ui/sources":                      pullers,
	"GET /api/v1/sources":                  pullers,

	"PUT /v2/{name}/manifests/{reference}":    pushers,
	"DELETE /v2/{name}/manifests/{reference}": pushers,
	"DELETE /v2/{name}/blobs/{digest}":        pushers,
	"POST /v2/{name}/blobs/uploads/":          pushers,
	"GET /v2/{name}/blobs/uploads/{id}":       pushers,
	"PATCH /v2/{name}/blobs/uploads/{id}":     pushers,
	"PUT /v2/{name}/blobs/uploads/{id}":       pushers,
	"DELETE /v2/{name}/blobs/uploads/{id}":    pushers,

	"/v2/{other}": somePushers, "/{other}": somePushers,

	"POST /api/v1/sync": admins, "/api/v1/": admins, "GET /ui/audit": admins, "GET /api/v1/audit": admins,

	"GET /health": anyone, "/api/{other}": users,
	"GET /api/{folder}/charts":                             pullers,
	"GET /api/{folder}/charts/{chart}":                     pullers,
	"GET /api/{folder}/charts/{chart}/{version}":           pullers,
	"GET /api/{folder}/charts/{chart}/{version}/templates": pullers,
	"GET /api/{folder}/charts/{chart}/{version}/values":    pullers,
	"POST /api/{folder}/charts":                            pushers,
	"POST /api/{folder}/prov":                              pushers,
	"DELETE /api/{folder}/charts/{chart}/{version}":        pushers,
}

// values are what a pattern's parts are filled with. The first of each is about secret/app.
var values = map[string][]string{
	"name": {
		"secret/app", "secret/web", "shared/secret-db", "original/secret/app", "open/../secret/app", "open%2F..%2Fsecret%2Fapp", "secret%2Fapp",
		"docker.io/secret/app", "index.docker.io/secret/app", "original/registry-1.docker.io/secret/app",
		"docker.io/secret-os", "docker.io/library/secret-os", "secret-os", "library/secret-os",
		"charts.example/stable/secret-db", "secret.example/tool", "secret.example_443/tool",
		"open/app", "docker.io/library/open", "open/by-image", "asking/by-dependency", "asking/by-vendored",
	},
	"digest":    {secretImage.Layers[0].Digest().String(), secretImage.Digest().String()},
	"reference": {"1.0.0", secretImage.Digest().String()},
	"folder":    {"secret", "shared", "charts", "original", "original/secret", "Secret", "open/../secret", "charts.example/stable", "original/Charts.Example:443/Stable"},
	"chart":     {"web", "secret-db", "Secret-DB_"},
	"version":   {"1.0.0"},
	"host":      {"secret.example", "original/secret.example", "SECRET.example:443"},
	"path":      {"tool"},
	"target":    {"helm", "flux", "argocd", "containerd"},
	"id":        {"0c3b5b5c-7f0e-4a3e-9d57-5b0f3c1d2e4f"},
	"file":      {"base.css"},
	"rest":      {"manifests/1"},
	"other":     {"other"},
	"$":         {""},
}

var part = regexp.MustCompile(`\{([^.}]+)(\.\.\.)?\}`)

// requestsFor returns a request for each way to fill a pattern.
func requestsFor(t *testing.T, pattern string) (lines []string) {
	t.Helper()
	switch at := part.FindStringSubmatchIndex(pattern); {
	case pattern == "/":
		return []string{"GET /api/v1/other"}
	case strings.HasPrefix(pattern, "/"):
		return requestsFor(t, "OPTIONS "+pattern)
	case at == nil:
		return []string{pattern}
	case values[pattern[at[2]:at[3]]] == nil:
		t.Fatalf("values lacks a part of %s", pattern)
	default:
		for _, value := range values[pattern[at[2]:at[3]]] {
			lines = append(lines, requestsFor(t, pattern[:at[0]]+value+pattern[at[1]:])...)
		}
	}
	return lines
}

// routes returns the router's own list, with deletes last.
func (s *teams) routes() []*auth.Route {
	last := func(route *auth.Route) string { return strings.Replace(route.Pattern, "DELETE", "~", 1) }
	return slices.SortedFunc(slices.Values(s.current.Load().routes.Routes()), func(a, b *auth.Route) int { return strings.Compare(last(a), last(b)) })
}

var guardsWords = regexp.MustCompile(`needs a login|needs a token|may not|is no admin|for pulling only`)

func TestEachRouteAdmitsJustItsKindsOfUser(t *testing.T) {
	t.Parallel()
	up := teamsUpstream(t)
	s, issuer := newTeams(t, up), up.GitHubIssuer()
	s.storeSecrets()
	logins := map[string]string{
		"nobody": "", "token": s.token("", ""), "bob": as("bob"), "eve": as("eve"), "ann": s.token(as("ann"), ""),
		"puller": s.token(as("ann"), "repository:secret/app:pull"), "ops": as("ops"),
		"workload": "Bearer " + issuer.Sign(upstream.Claims{"aud": "atoll", "sub": "team"}),
		"stranger": "Bearer " + issuer.Sign(upstream.Claims{"aud": "atoll", "sub": "stranger"}),
	}
	if got, want := len(s.routes()), len(admitted); got != want {
		t.Errorf("the router has %d routes, and admitted has %d", got, want)
	}
	for _, anonymous := range []string{"pull", "none"} {
		s.configure("  anonymous: " + anonymous)
		for _, route := range s.routes() {
			line := requestsFor(t, route.Pattern)[0]
			method, target, _ := strings.Cut(line, " ")
			if got := s.current.Load().routes.Route(httptest.NewRequest(method, target, nil)); got != route {
				t.Errorf("%s goes to %s, want %s", line, got.Pattern, route.Pattern)
			}
			want := admitted[route.Pattern]
			switch {
			case route.Needs == auth.Ping && anonymous == "pull": // Docker logs in only if it is challenged here
				want += " token"
			case want == users && anonymous == "pull":
				want = anyone
			}
			for user, login := range logins {
				w := s.send(login, line, nil)
				passed := w.Code != http.StatusUnauthorized && (w.Code != http.StatusForbidden || !guardsWords.MatchString(w.Body.String()))
				if passed != slices.Contains(strings.Fields(want), user) {
					t.Errorf("anonymous: %s, %s by %s: got %d %.200s", anonymous, line, user, w.Code, w.Body)
				}
			}
		}
	}
}

// otherRequests are the spellings and the questions that no pattern shows.
var otherRequests = []string{
	"GET /index.yaml", "GET /v2/_catalog?n=1&last=open/by-image", "GET /secret/web-1.0.0.tgz.prov",
	"GET /v2/app/manifests/1.0.0?ns=secret", "GET /v2/secret-os/manifests/1.0.0?ns=docker.io", "GET /v2/secret/app/tags/list?ns=registry-1.docker.io",
	"GET /ui/search?q=secret", "GET /api/v1/images?q=" + secretImage.Digest().String(), "GET /api/v1/charts?q=secret", "GET /api/v1/files?q=tool",
	"GET /api/v1/images/open/app?digest=" + secretImage.Digest().String(),
	"GET https://registry-1.docker.io/v2/secret/app/manifests/1.0.0", "GET https://docker.io/v2/secret-os/tags/list",
	"GET https://charts.example/stable/index.yaml", "GET https://charts.example/stable/secret-db-1.0.0.tgz", "GET https://secret.example/tool",
	"GET /charts.example/v2/stable/secret-db/tags/list",
	"POST /v2/open/app/blobs/uploads/?mount=" + secretImage.Layers[0].Digest().String(),
	"POST /v2/open/app/blobs/uploads/?from=secret/app&mount=" + secretImage.Layers[0].Digest().String(),
	"POST /v2/open/app/blobs/uploads/?from=index.docker.io/secret-os&mount=" + secretImage.Layers[0].Digest().String(),
}

// varying is what differs between two daemons that hold the same.
var varying = regexp.MustCompile(`(?s)<time .*?</time>|\d{4}-\d\d-\d\dT[\d:.]+Z|"disk":\{.*?\}|<dt>Disk</dt>.*?</div>|[0-9a-f]{8}-[0-9a-f-]{27}|-----BEGIN.*?-----END|([0-9A-F]{2}:){31}..|LS0tLS1CRUdJTi\w+=*`)

func differs(a, b string) bool {
	return a != b && varying.ReplaceAllString(a, "") != varying.ReplaceAllString(b, "")
}

// seenBy returns every answer that a user gets.
func (s *teams) seenBy(login string) map[string]string {
	lines := slices.Clone(otherRequests)
	for _, route := range s.routes() {
		for _, line := range requestsFor(s.t, route.Pattern) {
			lines = append(lines, line)
			if target, reads := strings.CutPrefix(line, "GET /v2/"); reads {
				lines = append(lines, "HEAD /v2/"+target)
			}
		}
	}
	seen := map[string]string{}
	for _, line := range lines {
		if strings.HasPrefix(line, "DELETE") && !strings.Contains(line, "secret") {
			continue
		}
		w := s.send(login, line, nil)
		for strings.Contains(w.Body.String(), "Checking…") || strings.Contains(w.Body.String(), `"checking"`) {
			w = s.send(login, line, nil)
		}
		for _, name := range []string{"Etag", "Content-Length", "Last-Modified"} {
			w.Header().Del(name)
		}
		seen[line] = fmt.Sprintln(w.Code, w.Header(), w.Body)
	}
	return seen
}

func TestAnOutsiderCannotTellAStoreWithSecretsFromOneWithout(t *testing.T) {
	t.Parallel()
	up := teamsUpstream(t)
	with, without := newTeams(t, up), newTeams(t, up)
	with.storeSecrets()
	with.storeOpen()
	without.storeOpen()
	for _, outsider := range []struct{ name, login, config string }{{"bob", as("bob"), ""}, {"nobody", "", "offline: true"}} {
		with.configure(outsider.config)
		without.configure(outsider.config)
		with.expect(http.StatusNotFound, as("ann"), "GET /v2/docker.io/secret/missed/manifests/1", nil)
		with.expect(http.StatusNotFound, as("ann"), "GET /secret.example/missed", nil)
		got, want := with.seenBy(outsider.login), without.seenBy(outsider.login)
		for _, line := range slices.Sorted(maps.Keys(got)) {
			asksForIt := strings.Contains(strings.ToLower(line), "secret") || strings.Contains(line, "by-")
			switch {
			case line != "GET /metrics" && differs(want[line], got[line]): // the metrics count all requests
				t.Errorf("%s by %s:\n%s", line, outsider.name, cmp.Diff(want[line], got[line]))
			case !asksForIt && strings.Contains(got[line], "secret") && namesSecret.MatchString(got[line]):
				t.Errorf("%s by %s names %q", line, outsider.name, namesSecret.FindString(got[line]))
			}
		}
	}
}

var namesSecret = regexp.MustCompile(`.{0,60}secret(/|-os|-db-1|\.example/tool|\.example"\}).{0,60}`)

func TestAnInsiderSeesTheSecrets(t *testing.T) {
	t.Parallel()
	s := newTeams(t, teamsUpstream(t))
	s.storeSecrets()
	s.storeOpen()
	for line, want := range map[string]string{
		"GET /v2/_catalog":                             `"secret/app"`,
		"GET /index.yaml":                              "secret/web-1.0.0.tgz",
		"GET /shared/index.yaml":                       "secret-db-1.0.0.tgz",
		"GET https://charts.example/stable/index.yaml": "secret-db-1.0.0.tgz",
		"GET https://secret.example/tool":              "the tool",
		"GET /v2/secret-os/tags/list":                  "1.0.0",
		"GET /metrics":                                 `upstream="secret.example"`,
		"GET /ui/search?q=secret":                      "secret-os",
		"GET /api/v1/setup":                            "shared/secret-db",
		"GET /api/v1/images/docker.io/library/open":    `"chart":"charts.example/stable/secret-db"`,
		"GET /api/v1/charts/asking/by-dependency":      `"stored":"shared/secret-db","state":"present"`,
	} {
		if got := s.expect(http.StatusOK, as("eve"), line, nil); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s:\n%.2000s", line, want, got)
		}
	}
	if got := s.expect(http.StatusOK, as("known-upstream"), "GET https://charts.example/stable/index.yaml", nil); strings.Contains(got, "secret") {
		t.Errorf("a login for the upstream gets:\n%s", got)
	}
	s.expect(http.StatusCreated, as("eve"), "POST /v2/open/app/blobs/uploads/?from=secret/app&mount="+secretImage.Layers[0].Digest().String(), nil)
}

func TestACarvelBundleGetsNoCopyOfASecretImage(t *testing.T) {
	t.Parallel()
	up := teamsUpstream(t)
	s := newTeams(t, up)
	s.storeSecrets()
	for repo, c := range map[string]struct {
		listed string
		image  upstream.Artifact
		want   int
	}{
		"of-mirrored": {"docker.io/secret/app", secretImage, http.StatusNotFound},
		"of-pushed":   {"atoll.example/secret/app", secretImage, http.StatusNotFound},
		"of-open":     {"docker.io/library/open", openImage, http.StatusOK},
	} {
		list := map[string]string{".imgpkg/images.yml": "images: [{image: '" + c.listed + "@" + c.image.Digest().String() + "'}]"}
		up.Push("bundles/"+repo, "1", upstream.Image{Labels: map[string]string{"dev.carvel.imgpkg.bundle": "true"}, Files: list}.Build())
		s.expect(http.StatusOK, as("bob"), "GET /v2/docker.io/bundles/"+repo+"/manifests/1", nil)
		s.current.Load().awaitDownloads()
		s.configure("")
		s.expect(c.want, as("bob"), "GET /v2/docker.io/bundles/"+repo+"/blobs/"+c.image.Layers[0].Digest().String(), nil)
	}
}

func TestAManifestGetsNoBlobThatItOnlyNames(t *testing.T) {
	t.Parallel()
	up := teamsUpstream(t)
	s := newTeams(t, up)
	s.storeSecrets()
	layer := secretImage.Layers[0].Descriptor()
	naming := func(mediaType, more string) upstream.Artifact {
		config := openImage.Config.Descriptor()
		return upstream.Raw(openImage.Descriptor().MediaType, fmt.Appendf(nil,
			`{"schemaVersion":2,"config":{"mediaType":%q,"digest":%q,"size":%d},"layers":[{"mediaType":%q,"digest":%q,"size":%d%s}]}`,
			config.MediaType, config.Digest, config.Size, mediaType, layer.Digest, layer.Size, more))
	}
	plain := naming(layer.MediaType, "")
	foreign := naming("application/vnd.oci.image.layer.nondistributable.v1.tar+gzip", `,"urls":["https://example.com/layer"]`)

	s.push("bob", "open/app", "1.0.0", openImage)
	s.expect(http.StatusBadRequest, as("bob"), "PUT /v2/open/app/manifests/plain", plain.Bytes())
	s.push("bob", "open/app", "foreign", foreign)
	s.expect(http.StatusBadRequest, as("bob"), "PUT /v2/secret-os/manifests/plain", secretImage.Bytes())
	for tag, manifest := range map[string]upstream.Artifact{"plain": plain, "foreign": foreign} {
		up.Push("library/open", tag, manifest)
		s.expect(http.StatusOK, as("bob"), "GET /v2/docker.io/library/open/manifests/"+tag, nil)
	}
	for _, repo := range []string{"open/app", "secret-os", "docker.io/library/open"} {
		s.expect(http.StatusNotFound, as("bob"), "GET /v2/"+repo+"/blobs/"+layer.Digest.String(), nil)
	}
}
