package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/store"
)

// In teamsConfig every name with "secret" in it is for ann, eve and the workload ci:team alone.
const teamsConfig = `
addresses: [http://atoll.example]
diskReserve: 0
defaultUpstream: docker.io
transparent: [docker.io, charts.example, secret.example]
onDemand: [docker.io, charts.example, secret.example]
upstreams: {docker.io: {url: "URL"}, charts.example: {url: "URL"}, secret.example: {url: "URL"}}
auth:
  htpasswd: users
  push: [ann, bob, eve, "ci:team"]
  admin: [ops]
  oidc: [{name: ci, issuer: "URL", audience: atoll}]
  rules:
    - {match: "secret/**", pull: [eve], push: [ann, "ci:team"]}
    - {match: "shared/secret-*", pull: [eve], push: [ann, "ci:team"]}
    - {match: "charts/secret-*", pull: [eve], push: [ann, "ci:team"]}
    - {match: "index.docker.io/secret/**", pull: [eve], push: [ann, "ci:team"]}
    - {match: "docker.io/secret-os", pull: [eve], push: [ann, "ci:team"]}
    - {match: "charts.example/stable/secret-db", pull: [eve], push: [ann, "ci:team"]}
    - {match: "secret.example", pull: [eve], push: [ann, "ci:team"]}
`

var (
	secretImage = upstream.Image{Seed: "secret"}.Build()
	openImage   = upstream.Image{Seed: "open"}.Build()
)

func chartOf(name string, images ...string) upstream.Chart {
	return upstream.Chart{Name: name, Version: "1.0.0", Images: images}
}

// teamsUpstream stands for all three upstreams.
func teamsUpstream(t *testing.T) *upstream.Server {
	t.Helper()
	up := upstream.Start(t)
	up.Push("secret/app", "1.0.0", secretImage)
	up.Push("library/secret-os", "1.0.0", secretImage)
	up.Push("library/open", "1.0.0", openImage)
	up.AddChart("stable", chartOf("secret-db", "open:1.0.0").Archive())
	up.AddChart("stable", chartOf("web").Archive())
	up.SetFile("/tool", []byte("the tool"))
	return up
}

// teams is a daemon that listens nowhere.
type teams struct {
	*daemon
	t    *testing.T
	file string
	text string
}

func newTeams(t *testing.T, up *upstream.Server) *teams {
	t.Helper()
	dir := t.TempDir()
	var users []byte
	for _, user := range []string{"ann", "bob", "eve", "ops"} {
		users = fmt.Appendf(users, "%s:%s\n", user, must(bcrypt.GenerateFromPassword([]byte(user), bcrypt.MinCost)))
	}
	check(os.WriteFile(filepath.Join(dir, "users"), users, 0o600))
	s := &teams{t: t, file: filepath.Join(dir, "atoll.yaml"), text: strings.ReplaceAll(teamsConfig, "URL", up.URL())}
	cfg := s.load("")
	opened := must(store.Open(t.Context(), cfg))
	t.Cleanup(func() { check(opened.Close()) })
	s.daemon = must(newDaemon(t.Context(), t.Context(), opened, cfg, slog.New(slog.DiscardHandler)))
	s.configure("")
	return s
}

func (s *teams) load(more string) *config.Config {
	check(os.WriteFile(s.file, []byte(s.text+more), 0o600))
	return must(config.Load(s.file))
}

// configure puts teamsConfig in force with more lines, and starts no sync.
func (s *teams) configure(more string) {
	g := must(s.prepare(s.load(more)))
	s.t.Cleanup(func() {
		g.awaitDownloads()
		g.mirror.Close()
	})
	s.current.Store(g)
	s.report("")
}

// send takes a request as "METHOD TARGET", and the value of its Authorization header.
func (s *teams) send(login, line string, body []byte) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	if strings.HasPrefix(target, "/") {
		target = "https://atoll.example" + target
	}
	r := httptest.NewRequestWithContext(context.WithoutCancel(s.t.Context()), method, target, strings.NewReader(string(body)))
	r.URL.Scheme, r.URL.Host, r.TLS = "", "", nil // as a client sends it that DNS has led here
	if login != "" {
		r.Header.Set("Authorization", login)
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func (s *teams) expect(status int, login, line string, body []byte) string {
	s.t.Helper()
	w := s.send(login, line, body)
	if w.Code != status {
		s.t.Fatalf("%s: got %d %s, want %d", line, w.Code, w.Body, status)
	}
	return w.Body.String()
}

func (s *teams) push(user, repo, tag string, a upstream.Artifact) {
	s.t.Helper()
	for _, blob := range a.Blobs() {
		s.expect(http.StatusCreated, as(user), "POST /v2/"+repo+"/blobs/uploads/?digest="+blob.Digest().String(), blob.Bytes())
	}
	s.expect(http.StatusCreated, as(user), "PUT /v2/"+repo+"/manifests/"+tag, a.Bytes())
}

func (s *teams) pushChart(user, folder string, c upstream.Chart) {
	s.t.Helper()
	s.push(user, folder+"/"+c.Name, c.Version, upstream.ChartArtifact(c.Archive(), nil))
}

func (s *teams) pull(user, repo string, a upstream.Artifact) {
	s.t.Helper()
	s.expect(http.StatusOK, as(user), "GET /v2/"+repo+"/manifests/1.0.0", nil)
	for _, blob := range a.Blobs() {
		s.expect(http.StatusOK, as(user), "GET /v2/"+repo+"/blobs/"+blob.Digest().String(), nil)
	}
}

// storeSecrets must come first, so that its chart is the one that /index.yaml would list.
func (s *teams) storeSecrets() {
	s.push("ann", "secret/app", "1.0.0", secretImage)
	signature := upstream.Referrer(secretImage, "application/example", "signed")
	s.push("ann", "secret/app", signature.Digest().String(), signature)
	s.pushChart("ann", "secret", chartOf("web"))
	s.pushChart("ann", "shared", chartOf("secret-db"))
	s.pushChart("ann", "charts", chartOf("secret-db"))
	s.pull("ann", "docker.io/secret/app", secretImage)
	s.pull("ann", "docker.io/library/secret-os", secretImage)
	s.expect(http.StatusOK, as("ann"), "GET /charts.example/stable/secret-db-1.0.0.tgz", nil)
	s.expect(http.StatusOK, as("ann"), "GET /secret.example/tool", nil)
	needs := store.Needs{Rendered: true, Images: []store.NeededImage{{Image: "docker.io/library/open:1.0.0"}}}
	chart := must(s.service.Store.Contents(s.t.Context(), "charts.example/stable/secret-db")).Charts[0]
	check(s.current.Load().mirror.RecordNeeds(s.t.Context(), store.Ref{Repo: chart.Repo, Digest: chart.Manifest}, needs))
}

// storeOpen has bob push charts that ask after the secrets, too.
func (s *teams) storeOpen() {
	s.push("bob", "open/app", "1.0.0", openImage)
	s.pushChart("bob", "shared", chartOf("web"))
	s.pushChart("bob", "charts", chartOf("open"))
	s.pushChart("bob", "open", chartOf("by-image", "atoll.example/secret/app:1.0.0"))
	db := chartOf("secret-db")
	for i, vendored := range []*upstream.Chart{nil, &db} {
		c := chartOf([]string{"by-dependency", "by-vendored"}[i])
		c.Dependencies = []upstream.Dependency{{Name: db.Name, Version: db.Version, Repository: "oci://atoll.example/shared", Vendored: vendored}}
		s.pushChart("bob", "asking", c)
	}
	s.pull("bob", "docker.io/library/open", openImage)
	s.expect(http.StatusOK, as("bob"), "GET /charts.example/stable/web-1.0.0.tgz", nil)
}

func as(user string) string {
	r := http.Request{Header: http.Header{}}
	r.SetBasicAuth(user, user)
	return r.Header.Get("Authorization")
}

func (s *teams) token(login, scope string) string {
	s.t.Helper()
	var answer struct{ Token string }
	check(json.Unmarshal([]byte(s.expect(http.StatusOK, login, "GET /token?scope="+scope, nil)), &answer))
	return "Bearer " + answer.Token
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
