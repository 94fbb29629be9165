package upstream

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// TokenPrefix begins every bearer token, so that a test can look for leaks.
const TokenPrefix = "upstream-token-"

const tokenPath = "/token"

type auth struct {
	username, password string // no username lets anyone in
	bearer             bool
	tokens             map[string][]string // the scopes of each live token
	issued             int
}

// RequireBasic makes every path ask for these credentials.
func (s *Server) RequireBasic(username, password string) { s.require(false, username, password) }

// RequireBearer makes the registry ask for a token for each repository, which
// /token issues for these credentials. Classic paths ask for them by Basic. With
// an empty username anyone gets a token, and classic paths are open.
func (s *Server) RequireBearer(username, password string) { s.require(true, username, password) }

func (s *Server) require(bearer bool, username, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.auth.bearer = bearer
	s.auth.username = username
	s.auth.password = password
}

// SetPassword changes the password. Tokens that were issued stay valid.
func (s *Server) SetPassword(password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.auth.password = password
}

// ExpireTokens invalidates every token issued so far. Nothing else does.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.auth.tokens)
}

func (s *Server) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == tokenPath {
			// Read the form now, so that a slow client never holds the lock.
			// A form that does not parse has no credentials, and is refused.
			_ = r.ParseForm()
		} else if challenge := s.challenge(r); challenge != "" {
			unauthorized(challenge).ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

const basicChallenge = `Basic realm="upstream"`

func unauthorized(challenge string) http.Handler {
	return refusal(http.StatusUnauthorized, "UNAUTHORIZED", "authentication required", "WWW-Authenticate: "+challenge)
}

// challenge returns "" for a request that may pass.
func (s *Server) challenge(r *http.Request) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.auth.bearer && isRegistryPath(r.URL.Path) {
		return s.auth.bearerChallenge(r, s.scheme()+"://"+r.Host+tokenPath)
	}
	if username, password, _ := r.BasicAuth(); !s.auth.accepts(username, password) {
		return basicChallenge
	}
	return ""
}

func (a *auth) accepts(username, password string) bool {
	return a.username == "" || username == a.username && password == a.password
}

func (a *auth) bearerChallenge(r *http.Request, realm string) string {
	scopes, live := a.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	repo := parseEndpoint(r.URL.Path).repo
	resource := "repository:" + repo + ":"
	covers := func(scope string) bool { return strings.HasPrefix(scope, resource) }
	if live && (repo == "" || slices.ContainsFunc(scopes, covers)) {
		return ""
	}
	challenge := fmt.Sprintf(`Bearer realm=%q,service="upstream"`, realm)
	if repo != "" {
		challenge += fmt.Sprintf(",scope=%q", resource+"pull")
	}
	return challenge
}

// issueToken takes a GET with Basic credentials, or OAuth 2's password grant,
// which containerd tries first.
// https://distribution.github.io/distribution/spec/auth/token/
func (a *auth) issueToken(r *http.Request) http.Handler {
	username, password, ok := r.BasicAuth()
	if !ok {
		username = r.PostForm.Get("username")
		password = r.PostForm.Get("password")
	}
	if !a.accepts(username, password) {
		return unauthorized(basicChallenge)
	}
	a.issued++
	token := fmt.Sprint(TokenPrefix, a.issued)
	a.tokens[token] = strings.Fields(strings.Join(r.Form["scope"], " "))
	body := fmt.Sprintf(`{"token":%[1]q,"access_token":%[1]q,"expires_in":300}`, token)
	return response(http.StatusOK, body, jsonContentType)
}
