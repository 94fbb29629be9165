package auth

import (
	"cmp"
	"log/slog"
	"net/http"

	"github.com/atoll/atoll/config"
)

// Options are what [Guard] needs besides the config.
type Options struct {
	// KeyFile holds the key that signs tokens. It is made when it is first needed.
	KeyFile string

	// Log is told of failed logins, and of users that the config lacks.
	Log *slog.Logger

	// IssuerKeys may be nil. Give each guard of a server the same.
	IssuerKeys *IssuerKeys
}

// Guard returns a handler that answers /token, and passes on to next the requests that
// cfg allows. With no auth in cfg, those are all but admins' actions, and those of a stranger's web page.
//
// Only a next that is a [Router] can have rights differ by repository. Any other gets its reads from those
// who may pull everything, its writes from those who may push everything, and those under /api/ from admins.
//
// Make a new one when the config changes: it honours the last one's tokens, as far as
// their users, passwords and issuers are still the same.
func Guard(next http.Handler, cfg *config.Config, opts Options) (http.Handler, error) {
	router, ok := next.(Router)
	if !ok {
		router = routeByMethod(next)
	}
	if cfg.Auth == nil {
		return &browserGuard{next: unguarded(router), cfg: cfg}, nil
	}
	key, err := openKey(opts.KeyFile)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	warnOfUsers(log, cfg.Auth)
	logins := &guard{
		router:    router,
		cfg:       cfg,
		policy:    newPolicy(cfg),
		tokens:    newTokens(key, cfg.Auth),
		passwords: newPasswords(key, cfg.Auth.Users, log),
		workloads: newWorkloads(cfg.Auth, opts.IssuerKeys, log),
	}
	return &browserGuard{next: logins, cfg: cfg}, nil
}

// warnOfUsers tells of what is no config error, or the last user could never be removed.
func warnOfUsers(log *slog.Logger, auth *config.Auth) {
	if len(auth.Users)+len(auth.OIDC) == 0 {
		log.Warn("the file in auth.htpasswd has no users, so nobody can log in; add one with: htpasswd -B FILE NAME")
	}
	for _, name := range auth.Unknown {
		log.Warn("auth names a user whom the file in auth.htpasswd lacks, and who is of no issuer in auth.oidc; remove the name, or add the user with: htpasswd -B FILE NAME", "user", name)
	}
}

func unguarded(router Router) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := router.Route(r)
		r = withRefuser(r, route)
		switch route.Needs {
		case closed:
			forbid(w, r, "%v", errClosed)
		case Admin:
			forbid(w, r, "admin actions over HTTP need a login; set auth with an admin in the config, or use the atoll command on the daemon's machine")
		default:
			route.Handler.ServeHTTP(w, r)
		}
	})
}

type guard struct {
	router    Router
	cfg       *config.Config
	policy    *policy
	tokens    *tokens
	passwords *passwords
	workloads *workloads // nil without auth.oidc
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/token" {
		g.serveToken(w, r)
		return
	}
	route := g.router.Route(r)
	r = withRefuser(r, route)
	who, err := g.callerOf(r, route)
	if err != nil {
		g.challenge(w, r, route.Needs, err)
		return
	}
	a := &admission{guard: g, caller: who, rights: g.policy.rightsOf(who.name)}
	r = a.attach(r)
	if denial := a.decide(r, route); denial != nil {
		denial.ServeHTTP(w, r)
		return
	}
	route.Handler.ServeHTTP(w, r)
}
