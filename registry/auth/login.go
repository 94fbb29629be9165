package auth

import (
	"errors"
	"net/http"
	"strings"

	"github.com/atoll/atoll/registry/auth/internal/workload"
)

// caller is who sent a request.
type caller struct {
	name     string // "" for nobody in particular
	token    bool
	pullOnly bool // the token was asked for nothing more
}

func (g *guard) identify(r *http.Request) (caller, error) {
	scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return g.bearer(r, strings.TrimSpace(credentials))
	}
	name, password, ok := r.BasicAuth()
	if !ok && scheme != "" {
		return caller{}, errUnreadable
	}
	return g.login(r, name, password)
}

// bearer takes a workload's token as well as Atoll's own. That gives no more than it does as a password.
func (g *guard) bearer(r *http.Request, token string) (caller, error) {
	if g.workloads == nil || strings.HasPrefix(token, ownHeader) || !workload.LooksLikeToken(token) {
		return g.tokens.verify(token)
	}
	who, err := g.loginWithToken(r, token)
	if err != nil {
		return caller{}, refusedBearer{err}
	}
	who.token = true
	return who, nil
}

func (g *guard) login(r *http.Request, name, password string) (caller, error) {
	if name == "" && password == "" { // some clients send an empty login in place of none
		return caller{}, nil
	}
	if g.workloads != nil {
		if token, ok := tokenIn(password); ok {
			return g.loginWithToken(r, token)
		}
	}
	if !g.passwords.check(r.Context(), clientOf(r), name, password) {
		return caller{}, errWrongPassword
	}
	return caller{name: name}, nil
}

// loginWithToken never tries the token as a user's password, so one that is refused slows no other login.
func (g *guard) loginWithToken(r *http.Request, token string) (caller, error) {
	user, err := g.workloads.Verify(r.Context(), token)
	if err != nil {
		g.workloads.logRefusal(r, err)
		return caller{}, err
	}
	return caller{name: user}, nil
}

// refusedBearer is errBadToken with a reason of its own.
type refusedBearer struct{ error }

func (refusedBearer) Is(target error) bool { return target == errBadToken }

var (
	errUnreadable    = errors.New("the Authorization header cannot be read; send Basic, or a Bearer token from /token")
	errWrongPassword = errors.New("wrong user name or password")
)
