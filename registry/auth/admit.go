package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/transparent"
)

var (
	errClosed   = errors.New("this route is closed, since it does not say what right it needs")
	errPullOnly = errors.New("this token is for pulling only; ask /token for one with push in its scope")
)

// admission is what the guard knows of one request.
type admission struct {
	guard  *guard
	caller caller
	rights *Rights
}

type admissionKey struct{}

func admissionOf(ctx context.Context) *admission {
	a, _ := ctx.Value(admissionKey{}).(*admission)
	return a
}

// RightsOf returns those of the caller whose request ctx belongs to. Behind no guard, or one
// with no auth in its config, they are to pull and push everything.
func RightsOf(ctx context.Context) *Rights {
	if a := admissionOf(ctx); a != nil {
		return a.rights
	}
	return unrestricted
}

// Identified reports whether the caller has sent a login or a token, if only nobody's. One that
// has not may have a login, and wait to be asked for it.
func Identified(ctx context.Context) bool {
	a := admissionOf(ctx)
	return a == nil || a.caller.name != "" || a.caller.token
}

// Require returns a [*Denial] unless the caller has the right [Pull] or [Push] on repo.
// It is for a repository that the request's path does not name.
func Require(ctx context.Context, needs Right, repo string) error {
	if a := admissionOf(ctx); a != nil && !a.rights.has(needs, repo) {
		return &Denial{admission: a, needs: needs, what: repo}
	}
	return nil
}

// callerOf reads a login that may be one for the real upstream only where it could add something,
// and refuses it only where the request needs one.
func (g *guard) callerOf(r *http.Request, route *Route) (caller, error) {
	if route.Needs == Anyone {
		return caller{}, nil
	}
	if !transparent.MayHaveUpstreamLogin(r) {
		return g.identify(r)
	}
	nobody := &admission{guard: g, rights: g.policy.anonymous}
	if allowed, _ := nobody.allows(nobody.attach(r), route); !allowed {
		return g.identify(r)
	}
	if route.Needs == Pull && route.Folder != nil && !nobody.rights.MayPullAllUnder(route.Folder(r)) {
		if who, err := g.identify(r); err == nil {
			return who, nil
		}
	}
	return caller{}, nil
}

// attach returns r with what the handler and the audit log may know of its caller.
func (a *admission) attach(r *http.Request) *http.Request {
	ctx := context.WithValue(r.Context(), admissionKey{}, a)
	if a.caller.name != "" {
		ctx = audit.WithActor(ctx, audit.Actor{User: a.caller.name})
	}
	return r.WithContext(ctx)
}

// decide returns nil if the caller may have r answered.
func (a *admission) decide(r *http.Request, route *Route) *Denial {
	allowed, what := a.allows(r, route)
	switch {
	case !allowed:
		return &Denial{admission: a, needs: route.Needs, what: what}
	case a.caller.pullOnly && (route.Needs == Push || route.Needs == Admin):
		return &Denial{admission: a, needs: route.Needs, pullOnly: true}
	default:
		return nil
	}
}

const everything = "every repository"

// allows also says on what the right is needed, where rights differ by repository.
func (a *admission) allows(r *http.Request, route *Route) (allowed bool, what string) {
	rights := a.rights
	switch needs := route.Needs; {
	case needs == Anyone:
		return true, ""
	case needs == Ping: // Docker logs in only if /v2/ challenges it, so that takes a token, if only nobody's
		return a.caller.name != "" || rights.hasSomeUnder(Pull, route.folder(r)) && (a.caller.token || transparent.Is(r)), ""
	case needs == Browse:
		return rights.browses, ""
	case needs == Admin:
		return rights.admin, ""
	case needs != Pull && needs != Push:
		return false, ""
	case !a.guard.cfg.HasRules():
		return rights.hasAllUnder(needs, ""), ""
	case route.Repository != nil:
		repo := route.Repository(r)
		return rights.has(needs, repo), repo
	case route.Folder != nil:
		folder := route.Folder(r)
		return rights.hasSomeUnder(needs, folder), "anything under " + folder + "/"
	default:
		return rights.hasAllUnder(needs, ""), everything
	}
}

// Denial is the guard's refusal of a request. It depends on the config and the request alone, and
// so tells nothing of what is stored.
type Denial struct {
	admission *admission
	needs     Right
	what      string // "" where no rule has a say
	pullOnly  bool
}

// ServeHTTP asks for a login, or tells a user that it is not enough.
func (d *Denial) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g := d.admission.guard
	switch {
	case d.pullOnly:
		g.challenge(w, r, d.needs, errPullOnly)
	case d.needs == closed, d.admission.caller.name != "":
		forbid(w, r, "%v", d)
	case transparent.Is(r):
		g.challenge(w, r, d.needs, errors.New("this is Atoll, which needs a login; put it in the proxy's URL, as in http://USER:PASSWORD@HOST:PORT, or give it to the client for this host"))
	default:
		g.challenge(w, r, d.needs, d)
	}
}

func (d *Denial) Error() string {
	user, cfg := d.admission.caller.name, d.admission.guard.cfg
	action := "pull"
	if d.needs == Push {
		action = "push or delete"
	}
	switch {
	case d.needs == closed:
		return errClosed.Error()
	case user == "":
		return d.loginNeeded()
	case d.needs == Admin:
		return fmt.Sprintf("user %q is no admin; add the name to auth.admin in Atoll's config", user)
	case d.what == everything:
		return fmt.Sprintf("user %q may not %s everything, as this route needs; use an admin's login", user, action)
	case d.what != "" && cfg.HasRules():
		return fmt.Sprintf("user %q may not %s %s; add the name to a rule for it under auth.rules in Atoll's config", user, action, d.what)
	case d.needs == Push:
		return fmt.Sprintf("user %q may not %s; add the name to auth.push in Atoll's config", user, action)
	case config.IsWorkload(user):
		return fmt.Sprintf("user %q may not pull; a workload has only the rights that are given to it, so add the name to a rule under auth.rules in Atoll's config", user)
	default:
		return fmt.Sprintf("user %q may not pull", user)
	}
}

func (d *Denial) loginNeeded() string {
	subject := "this registry"
	switch {
	case d.needs == Ping && d.admission.rights.hasSomeUnder(Pull, ""):
		return "this route needs a token; /token gives one for pulling with no login"
	case d.needs == Admin:
		subject = "an admin's action"
	case d.needs == Push:
		subject = "a push or a delete"
	case d.what != "":
		subject = "a pull of " + d.what
	}
	return subject + " needs a login; use docker login, helm registry login, or your client's user name and password"
}
