package auth

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/atoll/atoll/config"
)

const (
	manifest = "/v2/team/app/manifests/1"
	form     = "Content-Type: application/x-www-form-urlencoded"

	// passed is the answer of the handler behind the guard.
	passed = http.StatusNoContent
)

func hashOf(t testing.TB, password string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	return string(hash)
}

// site is a guard with its config. Each user's password is the name with "-pw" added.
type site struct {
	*guard
	front   http.Handler
	t       testing.TB
	keyFile string
}

func newSite(t testing.TB, anonymousPull bool) *site {
	t.Helper()
	s := &site{t: t, keyFile: filepath.Join(t.TempDir(), "auth", "token.key"), guard: &guard{cfg: &config.Config{
		Addresses: []config.Address{{Scheme: "http", Host: "localhost:5000"}},
		Auth: &config.Auth{AnonymousPull: anonymousPull, Users: map[string]config.User{
			"dev": {Hash: hashOf(t, "dev-pw")},
			"ci":  {Hash: hashOf(t, "ci-pw"), Push: true},
			"ops": {Hash: hashOf(t, "ops-pw"), Push: true, Admin: true},
		}},
	}}}
	s.reload()
	return s
}

func pass(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(passed) }

func (s *site) reload() {
	s.t.Helper()
	handler, err := Guard(http.HandlerFunc(pass), s.cfg, Options{KeyFile: s.keyFile})
	if err != nil {
		s.t.Fatal(err)
	}
	s.front = handler
	s.guard = handler.(*browserGuard).next.(*guard)
}

// request is written as "METHOD TARGET [BODY]", and each header as "Name: value".
func request(line string, headers ...string) *http.Request {
	method, rest, _ := strings.Cut(line, " ")
	target, body, _ := strings.Cut(rest, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ": "); ok {
			r.Header.Add(name, value)
		}
	}
	return r
}

func (s *site) send(line string, headers ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.front.ServeHTTP(w, request(line, headers...))
	return w
}

func (s *site) expect(status int, line string, headers ...string) *httptest.ResponseRecorder {
	s.t.Helper()
	w := s.send(line, headers...)
	if w.Code != status {
		s.t.Errorf("%.80s with %q: got %d %s, want %d", line, headers, w.Code, w.Body, status)
	}
	return w
}

// bearer asks for a token, and returns the header that carries it.
func (s *site) bearer(line string, headers ...string) string {
	s.t.Helper()
	var answer tokenAnswer
	if err := json.Unmarshal(s.expect(http.StatusOK, line, headers...).Body.Bytes(), &answer); err != nil {
		s.t.Fatal(err)
	}
	return "Authorization: Bearer " + answer.AccessToken
}

func basic(name, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

// as returns the header for a user's right password, or none for "".
func as(name string) string {
	if name == "" {
		return ""
	}
	return basic(name, name+"-pw")
}
