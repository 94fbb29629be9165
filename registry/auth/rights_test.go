package auth

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
)

func loadWithUsers(t *testing.T, auth string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	files := map[string]string{"atoll.yaml": "auth:\n  htpasswd: users\n" + auth}
	for _, user := range []string{"ann", "bob", "ops"} {
		files["users"] += user + ":" + hashOf(t, user+"-pw") + "\n"
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(filepath.Join(dir, "atoll.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestTheFirstMatchDecidesAndElsewhereTheOtherKeysDo(t *testing.T) {
	p := newPolicy(loadWithUsers(t, `
  anonymous: none
  push: [bob, "ci:repo:org/all:*"]
  admin: [ops]
  oidc: [{name: ci, issuer: "https://issuer.example", audience: atoll}]
  rules:
    - {match: team-a/public, pull: [anonymous], push: [ann]}
    - {match: team-a/**, pull: ["ci:repo:org/a:*"], push: [ann]}
    - {match: shared/**, pull: ["*"]}
    - {match: up.example/stable/db, pull: [ann]}
`))
	users := []string{"", "ann", "bob", "ops", "ci:repo:org/a:ref:main", "ci:repo:org/all:ref:main", "ci:repo:stranger/x:ref:main"}
	for repo, want := range map[string]string{
		"team-a/public/app":                  "r w r w r r r",
		"team-a/app":                         "- w - w r - -",
		"shared/app":                         "- r r w - - -",
		"elsewhere":                          "- r w w - w -",
		"up.example/stable/db-1.0.0.tgz":     "- r - w - - -",
		"up.example/v2/stable/db/blobs/0abc": "- r - w - - -",
	} {
		var got []string
		for _, user := range users {
			switch rights := p.rightsOf(user); {
			case rights.has(Push, repo):
				got = append(got, "w")
			case rights.MayPull(repo):
				got = append(got, "r")
			default:
				got = append(got, "-")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q have %q, want %s", repo, users, got, want)
		}
	}
	if index := "up.example/stable/index.yaml"; p.rightsOf("bob").MayPull(index) || !p.rightsOf("ann").MayPull(index) {
		t.Error("an upstream's index, as a plain file, is not just for those who may pull all its charts")
	}
	for user, want := range map[string]bool{"": false, "bob": true, users[4]: true, users[6]: false} {
		if p.rightsOf(user).browses != want {
			t.Errorf("%q may see the lists: want %v", user, want)
		}
	}
}

// oneRoute answers every request by the same route.
type oneRoute struct {
	http.Handler
	route Route
}

func (o *oneRoute) Route(*http.Request) *Route { return &o.route }
func (o *oneRoute) Routes() []*Route           { return []*Route{&o.route} }

func statusBehindGuard(t *testing.T, cfg *config.Config, next http.Handler, line, user string) int {
	t.Helper()
	guarded, err := Guard(next, cfg, Options{KeyFile: filepath.Join(t.TempDir(), "token.key")})
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	guarded.ServeHTTP(w, request(line, as(user)))
	return w.Code
}

func TestARouteThatSaysNothingIsClosedEvenToAnAdmin(t *testing.T) {
	router := &oneRoute{route: Route{Pattern: "GET /new", Handler: http.HandlerFunc(pass)}}
	for _, cfg := range []*config.Config{{}, loadWithUsers(t, "  admin: [ops]")} {
		for _, user := range []string{"", "ops"} {
			if got := statusBehindGuard(t, cfg, router, "GET /new", user); got != http.StatusForbidden {
				t.Errorf("%q got %d", user, got)
			}
		}
	}
}

func TestAHandlerThatNamesNoRepositoryNeedsTheRightOnAll(t *testing.T) {
	cfg := loadWithUsers(t, "  rules: [{match: team-a, pull: [ann]}]")
	for request, want := range map[[2]string]int{
		{"GET " + manifest, ""}: 401, {"GET " + manifest, "bob"}: 403, {"GET " + manifest, "ann"}: passed, {"PUT " + manifest, "ann"}: 403,
	} {
		if got := statusBehindGuard(t, cfg, http.HandlerFunc(pass), request[0], request[1]); got != want {
			t.Errorf("%q: got %d, want %d", request, got, want)
		}
	}
}
