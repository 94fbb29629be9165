package auth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
)

func TestRightsGoByMethodAndPathForBasicAndTokensAlike(t *testing.T) {
	users := [...]string{"", "dev", "ci", "ops"}
	type statuses [len(users)]int
	for _, anonymousPull := range []bool{true, false} {
		s, reading := newSite(t, anonymousPull), statuses{401, passed, passed, passed}
		if anonymousPull {
			reading[0] = passed
		}
		for want, lines := range map[statuses][]string{
			{401, 403, passed, passed}: {"PUT " + manifest, "DELETE " + manifest, "POST /v2/api/blobs/uploads/", "PATCH /v2/a/blobs/uploads/1", "OPTIONS /later"},
			{401, 403, 403, passed}:    {"POST /api/v1/sync", "DELETE /api/v2/later", "POST //api/v1/sync", "POST /v2/../api/v1/sync", "POST /%61pi/v1/sync", "POST /api/"},
			reading:                    {"GET " + manifest, "HEAD " + manifest, "GET /", "GET /metrics", "GET /api/v1/status", "GET /healthz/../index.yaml", "GET /token/index.yaml"},
		} {
			for i, user := range users {
				token := s.bearer("GET /token", as(user))
				for _, line := range lines {
					s.expect(want[i], line, as(user))
					s.expect(want[i], line, token)
				}
			}
		}
	}
}

func TestThePingChallengesEvenWherePullsAreOpen(t *testing.T) {
	s := newSite(t, true)
	for _, ping := range []string{"GET /v2/", "GET /v2"} {
		s.expect(401, ping)
		s.expect(passed, ping, s.bearer("GET /token"))
		s.expect(passed, ping, as("dev"))
	}
}

func TestABadLoginIsRefusedEvenWherePullsAreOpen(t *testing.T) {
	s := newSite(t, true)
	for _, header := range []string{basic("ci", ""), "Authorization: Basic !", "Authorization: Bearer", "Authorization: Bearer a.b.c", "Authorization: Negotiate x"} {
		s.expect(401, "GET "+manifest, header)
	}
	s.expect(passed, "GET "+manifest, basic("", ""))
}

func TestWithNoAuthOnlyAdminActionsAreRefused(t *testing.T) {
	open, err := Guard(http.HandlerFunc(pass), &config.Config{}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]int{"GET /v2/": passed, "DELETE " + manifest: passed, "GET /api/v1/status": passed, "POST /api/v1/sync": 403, "PUT /api/later": 403} {
		w := httptest.NewRecorder()
		if open.ServeHTTP(w, request(line, as("ops"))); w.Code != want {
			t.Errorf("%s: got %d, want %d", line, w.Code, want)
		}
	}
}

func TestTheChallengeSuitsTheRoute(t *testing.T) {
	const bearer = `Bearer realm="http://example.com/token",service="atoll"`
	s := newSite(t, false)
	for line, want := range map[string]string{
		"GET /v2/":                             bearer,
		"GET /v2/_catalog":                     bearer + `,scope="registry:catalog:*"`,
		"GET /v2/a/manifests/b/manifests/1":    bearer + `,scope="repository:a/manifests/b:pull"`,
		"GET /v2/a/tags/list":                  bearer + `,scope="repository:a:pull"`,
		"POST /v2/a/b/blobs/uploads/":          bearer + `,scope="repository:a/b:pull,push"`,
		"PATCH /v2/a/blobs/uploads/1":          bearer + `,scope="repository:a:pull,push"`,
		"GET /v2/a%22,realm=%22b/manifests/1":  bearer,
		"GET /v2/a%0D%0AX:%20y/blobs/sha256:0": bearer,
		"GET /charts/index.yaml":               basicChallenge,
	} {
		if got := s.expect(401, line).Header().Get("WWW-Authenticate"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestTheRealmIsWhereTheClientCameIn(t *testing.T) {
	s := newSite(t, false)
	for _, address := range []string{"https://proxied.example", "http://both.example:5000", "https://both.example:5000"} {
		parsed, err := config.ParseAddress(address)
		if err != nil {
			t.Fatal(err)
		}
		s.cfg.Addresses = append(s.cfg.Addresses, parsed)
	}
	for _, test := range []struct{ url, header, want string }{
		{"http://localhost:5000", "", "http://localhost:5000"},
		{"https://localhost:5000", "", "https://localhost:5000"},
		{"http://[::1]:8080", "", "http://[::1]:8080"},
		{"http://proxied.example", "", "https://proxied.example"},
		{"http://Proxied.example:443", "", "https://proxied.example"},
		{"http://proxied.example", "X-Forwarded-Proto: http", "https://proxied.example"},
		{"http://localhost:5000", "X-Forwarded-Host: proxied.example, inner.example", "https://proxied.example"},
		{"http://localhost:5000", "X-Forwarded-Host: other.example", "http://localhost:5000"},
		{"http://both.example:5000", "", "http://both.example:5000"},
		{"https://both.example:5000", "", "https://both.example:5000"},
		{"http://both.example:5000", "X-Forwarded-Proto: https", "https://both.example:5000"},
		{`http://a",b="c`, "", "http://localhost:5000"},
	} {
		got := s.send("GET "+test.url+"/v2/", test.header).Header().Get("WWW-Authenticate")
		if !strings.HasPrefix(got, `Bearer realm="`+test.want+`/token",`) {
			t.Errorf("%s with %q: got %s, want %s", test.url, test.header, got, test.want)
		}
	}
}

// BenchmarkAManifestRead measures what the guard adds to a repeated request, whose login is cached.
func BenchmarkAManifestRead(b *testing.B) {
	s := newSite(b, true)
	for name, header := range map[string]string{"anonymous": "", "basic": as("ci"), "token": s.bearer("GET /token", as("ci"))} {
		b.Run(name, func(b *testing.B) {
			w, r := httptest.NewRecorder(), request("GET "+manifest, header)
			for b.Loop() {
				s.ServeHTTP(w, r)
			}
		})
	}
}
