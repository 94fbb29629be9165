package registry

import (
	"context"
	"net/http"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/store"
)

// location is where in the store a request's name leads.
type location struct {
	repo string

	// address is the one at which this client's dependencies point, or zero for the upstream's bytes.
	address config.Address

	// mirrored means that the name belongs to an upstream.
	mirrored bool

	// fallback means that a bare name was taken as the default upstream's.
	fallback bool
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Bounds on the names whose location is remembered. Each keeps its request's URI in memory.
const (
	cachedNames  = 8192
	maxCachedURI = 512
)

// askedName is all that the naming rule reads of a request.
type askedName struct {
	name, query string
	address     config.Address
}

// locator applies the naming rule: it says where in the store a request's path leads.
type locator struct {
	store *store.Store
	cfg   *config.Config
	names *cache.Cache[askedName, location]
	files *cache.Cache[string, askedFile]
}

func newLocator(s *store.Store, cfg *config.Config) *locator {
	return &locator{
		store: s,
		cfg:   cfg,
		names: cache.New[askedName](cachedNames, cache.One[location]),
		files: cache.New[string](cachedNames, cache.One[askedFile]),
	}
}

// locate applies the naming rule to a request, and refuses writes where none may go.
func (l *locator) locate(r *http.Request, route route) (location, error) {
	at, err := l.named(r, route)
	switch {
	case err != nil:
		return location{}, err
	case route.writes(r):
		return at, l.checkWrite(route.name, at.repo)
	default:
		return l.withFallback(r.Context(), at, route)
	}
}

// named is the part of the naming rule that does not look at the store.
func (l *locator) named(r *http.Request, route route) (location, error) {
	seen := l.view(r, route.name)
	apply := func() (location, error) { return l.applyRule(r, route.name, seen) }
	if route.writes(r) || len(r.RequestURI) > maxCachedURI {
		return apply()
	}
	// The rule's patterns cost more than all the rest of a cached read.
	return l.names.Get(askedName{route.name, r.URL.RawQuery, seen.address}, apply)
}

func (l *locator) applyRule(r *http.Request, name string, at location) (location, error) {
	if !naming.Valid(name) {
		return location{}, refuse(http.StatusBadRequest, codeNameInvalid,
			"%q is not a repository name; use lower-case letters, digits and separators, and write a port as host_port", name)
	}
	if repo, mirrored := l.cfg.Names().InNamespace(at.repo, r.URL.Query().Get("ns")); mirrored {
		at = location{repo: repo} // a runtime gets the upstream's bytes
	}
	at.repo = naming.Canonical(at.repo)
	if !naming.Valid(at.repo) {
		return location{}, refuse(http.StatusBadRequest, codeNameInvalid, "%q is not a repository name; check the ns parameter", at.repo)
	}
	_, at.mirrored = l.cfg.Names().Upstream(at.repo)
	return at, nil
}

// view picks the upstream's bytes for a name under original/, and else the client's copy.
func (l *locator) view(r *http.Request, name string) location {
	if rest, original := naming.CutOriginal(name); original {
		return location{repo: rest}
	}
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return location{repo: name, address: l.cfg.AddressFor(scheme, r.Host)}
}

// withFallback leads a bare name to the default upstream, unless it is a local repository.
func (l *locator) withFallback(ctx context.Context, at location, route route) (location, error) {
	if !l.mayFallBack(at) {
		return at, nil
	}
	if auth.RightsOf(ctx).MayPull(at.repo) {
		if local, err := l.isLocal(ctx, at.repo, route); local || err != nil {
			return at, err
		}
	}
	name := l.underDefaultUpstream(at.repo)
	if !naming.Valid(name) {
		return at, auth.Require(ctx, auth.Pull, at.repo)
	}
	err := auth.Require(ctx, auth.Pull, name)
	if err != nil && auth.RightsOf(ctx).User() != "" { // a push begins with reads, and ends at a 403
		return at, auth.Require(ctx, auth.Pull, at.repo)
	}
	at.repo = name
	at.mirrored = true
	at.fallback = true
	return at, err
}

func (l *locator) mayFallBack(at location) bool { return !at.mirrored && l.cfg.DefaultUpstream != "" }

func (l *locator) isLocal(ctx context.Context, repo string, route route) (bool, error) {
	local, err := l.store.Catalog.Has(ctx, repo)
	if !local && route.kind == routeBlob {
		// Docker asks for each blob that it has just pushed, before a manifest makes the repository.
		_, absent := l.store.Blobs.Size(ctx, repo, digest.Digest(route.reference))
		local = absent == nil
	}
	return local, err
}

func (l *locator) underDefaultUpstream(name string) string {
	return naming.Canonical(naming.HostSegment(l.cfg.DefaultUpstream) + "/" + name)
}

func (l *locator) checkWrite(asked, repo string) error {
	if naming.Reserved(asked) {
		return refuse(http.StatusForbidden, codeDenied, "names that begin with %s are reserved for Atoll; choose another", naming.First(asked))
	}
	if err := l.cfg.CheckPushable(repo); err != nil {
		return refuse(http.StatusForbidden, codeDenied, "%v", err)
	}
	return nil
}

func (l *locator) takesPushes(at location) bool {
	return !at.fallback && l.checkWrite(at.repo, at.repo) == nil
}

// hint ends a message about something missing with the way to get it.
func (at location) hint() string {
	if at.mirrored {
		return "; check the name, and that the config lists it under charts, images or onDemand"
	}
	return "; push it, or for an upstream's put that host in front, as in docker.io/library/nginx"
}
