package auth

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Limits on the form that a client posts to /token.
const (
	maxFormBytes = 64 << 10
	formTime     = 10 * time.Second
)

var errGrantType = errors.New("only grant_type=password is taken, since Atoll issues no refresh tokens; log in with a user name and password")

// tokenAnswer serves both Docker's protocol and OAuth2, which name the token differently.
//
// It has no refresh token, even for a client that asks with offline_token. Docker would
// save that in place of the password, and the kubelet cannot use a pull secret made
// from such a file.
type tokenAnswer struct {
	Token       string    `json:"token"`
	AccessToken string    `json:"access_token"`
	TokenType   string    `json:"token_type"`
	ExpiresIn   int       `json:"expires_in"`
	IssuedAt    time.Time `json:"issued_at"`
}

// serveToken answers https://distribution.github.io/distribution/spec/auth/token/ and
// its OAuth2 form. Whoever gives no login gets a token that is worth as much as none.
func (g *guard) serveToken(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		refuse(w, r, http.StatusMethodNotAllowed, "UNSUPPORTED", "this route only answers GET and POST")
		return
	}
	if err := readForm(w, r); err != nil {
		refuse(w, r, http.StatusBadRequest, "UNSUPPORTED", fmt.Sprintf("%v; send a URL-encoded form of at most %d KiB", err, maxFormBytes>>10))
		return
	}
	who, err := g.tokenRequester(r)
	if err != nil {
		g.challenge(w, r, Ping, err)
		return
	}
	now := time.Now().UTC().Truncate(time.Second)
	token, err := g.tokens.issue(who.name, onlyPulls(r.Form["scope"]), now)
	if err != nil {
		refuse(w, r, http.StatusInternalServerError, "UNKNOWN", err.Error())
		return
	}
	sendJSON(w, http.StatusOK, tokenAnswer{Token: token, AccessToken: token, TokenType: "Bearer", ExpiresIn: int(tokenLife.Seconds()), IssuedAt: now})
}

func readForm(w http.ResponseWriter, r *http.Request) error {
	if r.Method == http.MethodPost {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		// net/http lifts the deadline at the body's end.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(formTime)) // not every server has deadlines
	}
	return r.ParseForm()
}

// tokenRequester takes a password, which may be a workload's token. It never takes one of Atoll's, or that could be renewed for ever.
func (g *guard) tokenRequester(r *http.Request) (caller, error) {
	name, password, _ := r.BasicAuth()
	if r.Method == http.MethodPost {
		if r.PostForm.Get("grant_type") != "password" {
			return caller{}, errGrantType
		}
		name = r.PostForm.Get("username")
		password = r.PostForm.Get("password")
	}
	return g.login(r, name, password)
}

// onlyPulls reports whether there are scopes, and none asks for more than reading.
// Each is TYPE:NAME:ACTIONS, and a parameter may hold several with spaces between.
func onlyPulls(parameters []string) bool {
	scopes := strings.Fields(strings.Join(parameters, " "))
	for _, scope := range scopes {
		if !strings.HasSuffix(scope, ":pull") && scope != "registry:catalog:*" {
			return false
		}
	}
	return len(scopes) > 0
}
