package auth

import (
	"errors"
	"net/http"
	"strings"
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
		return g.tokens.verify(strings.TrimSpace(credentials))
	}
	name, password, ok := r.BasicAuth()
	if !ok && scheme != "" {
		return caller{}, errUnreadable
	}
	return g.login(r, name, password)
}

func (g *guard) login(r *http.Request, name, password string) (caller, error) {
	if name == "" && password == "" { // some clients send an empty login in place of none
		return caller{}, nil
	}
	if !g.passwords.check(r.Context(), clientOf(r), name, password) {
		return caller{}, errWrongPassword
	}
	return caller{name: name}, nil
}

var (
	errUnreadable    = errors.New("the Authorization header cannot be read; send Basic, or a Bearer token from /token")
	errWrongPassword = errors.New("wrong user name or password")
)
