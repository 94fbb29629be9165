package auth

import (
	"context"
	"net/http"

	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/transparent"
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
