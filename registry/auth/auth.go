// Package auth decides who may do what, in front of every route of a server.
//
// The rules go by method and path alone, so a route that is added later is covered:
// GET and HEAD are pulls, any other method is a push, and under /api/ it is an admin's
// action. Clients prove who they are with Basic, or with a bearer token from /token.
package auth

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/transparent"
)

// Options are what [Guard] needs besides the config.
type Options struct {
	// KeyFile holds the key that signs tokens. It is made when it is first needed.
	KeyFile string

	// Log is told of failed logins, and of users that the config lacks.
	Log *slog.Logger
}

// Guard returns a handler that answers /token, and passes on to next the requests that
// cfg allows. With no auth in cfg, those are all but admins' actions, and those of a stranger's web page.
//
// Make a new one when the config changes: it honours the last one's tokens, as far as
// their users and passwords are still the same.
func Guard(next http.Handler, cfg *config.Config, opts Options) (http.Handler, error) {
	if cfg.Auth == nil {
		return &browserGuard{next: unguarded(next), cfg: cfg}, nil
	}
	key, err := openKey(opts.KeyFile)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	if len(cfg.Auth.Users) == 0 { // no config error, or the last user could never be removed
		log.Warn("the file in auth.htpasswd has no users, so nobody can log in; add one with: htpasswd -B FILE NAME")
	}
	for _, name := range cfg.Auth.Unknown {
		log.Warn("auth.push or auth.admin names a user whom the file in auth.htpasswd lacks; remove the name, or add the user with: htpasswd -B FILE NAME", "user", name)
	}
	logins := &guard{
		next:      next,
		cfg:       cfg,
		tokens:    newTokens(key, cfg.Auth.Users),
		passwords: newPasswords(key, cfg.Auth.Users, log),
	}
	return &browserGuard{next: logins, cfg: cfg}, nil
}

func unguarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if needed(r) == admin {
			forbid(w, r, "admin actions over HTTP need a login; set auth with an admin in the config, or use the atoll command on the daemon's machine")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// right is what a request needs.
type right int

const (
	pull right = iota
	push
	admin
)

func needed(r *http.Request) right {
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		return pull
	case strings.HasPrefix(r.URL.Path, "/api/") || strings.HasPrefix(path.Clean(r.URL.Path), "/api/"):
		return admin
	default:
		return push
	}
}

// caller is who sent a request.
type caller struct {
	name     string // "" for nobody in particular
	token    bool
	pullOnly bool // the token was asked for nothing more
}

type guard struct {
	next      http.Handler
	cfg       *config.Config
	tokens    *tokens
	passwords *passwords
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/healthz", "/readyz", "/ca.crt", "/transparent-ca.crt":
		g.next.ServeHTTP(w, r)
	case "/token":
		g.serveToken(w, r)
	default:
		user, admitted := g.admit(w, r)
		if user != "" {
			r = r.WithContext(audit.WithActor(r.Context(), audit.Actor{User: user}))
		}
		if admitted {
			g.next.ServeHTTP(w, r)
		}
	}
}

// admit reports whether r may go on and as which user, and has answered it if not.
func (g *guard) admit(w http.ResponseWriter, r *http.Request) (name string, admitted bool) {
	who, err := g.identify(r)
	if err != nil {
		g.challenge(w, r, err)
		return "", false
	}
	need, user := needed(r), g.cfg.Auth.Users[who.name]
	switch {
	case who.name == "" && !g.openToAll(r, who):
		g.challenge(w, r, g.loginNeeded(r))
	case need == admin && !user.Admin:
		forbid(w, r, "user %q is no admin; add the name to auth.admin in Atoll's config", who.name)
	case need == push && !user.Push:
		forbid(w, r, "user %q may not push or delete; add the name to auth.push in Atoll's config", who.name)
	case need != pull && who.pullOnly:
		g.challenge(w, r, errPullOnly)
	default:
		return who.name, true
	}
	return "", false
}

func (g *guard) openToAll(r *http.Request, who caller) bool {
	// Docker logs in only if /v2/ challenges it, so there it takes a token, if only nobody's.
	ping := r.URL.Path == "/v2/" || r.URL.Path == "/v2"
	return g.cfg.Auth.AnonymousPull && needed(r) == pull && (who.token || !ping || transparent.Is(r))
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
	errPullOnly      = errors.New("this token is for pulling only; ask /token for one with push in its scope")
)

func (g *guard) loginNeeded(r *http.Request) error {
	if transparent.Is(r) {
		return errors.New("this is Atoll, which needs a login; put it in the proxy's URL, as in http://USER:PASSWORD@HOST:PORT, or give it to the client for this host")
	}
	need := needed(r)
	if need == pull && g.cfg.Auth.AnonymousPull {
		return errors.New("this route needs a token; /token gives one for pulling with no login")
	}
	action := [...]string{pull: "this registry", push: "a push or a delete", admin: "an admin's action"}[need]
	return errors.New(action + " needs a login; use docker login, helm registry login, or your client's user name and password")
}
