package mirror

import (
	"context"

	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

var errOutsideOnDemand = noSource("it was pulled through and is now outside onDemand, so it was not fetched", "run atoll check --repair")

// PlanMending returns the work of getting again what is on record as damaged.
func (m *Mirror) PlanMending(ctx context.Context) ([]maintain.Mending, error) {
	offline := restorer{Archives: m.Archives, notAsked: errNotAskedOffline}
	return maintain.PlanMending(ctx, m.store, mender{restorer: offline, upstreams: m.upstreams})
}

// mender is a restorer that any client's pull can set off. So it uses the user's logins only for
// what a sync has fetched, and asks for what was pulled through only as pull-through would.
type mender struct {
	restorer
	upstreams *Upstreams // nil if it is offline
}

func (m mender) Restore(ctx context.Context, loss maintain.Loss) error {
	r := m.restorer
	access, allowed := m.access(loss)
	switch {
	case m.upstreams == nil:
	case allowed:
		r.session = m.upstreams.newSession(Fetch, access, loss.Origin, anyRepository)
		defer r.session.Close(ctx)
	default:
		r.notAsked = errOutsideOnDemand
	}
	return r.Restore(ctx, loss)
}

func (m mender) access(loss maintain.Loss) (_ upstream.Access, allowed bool) {
	open := m.cfg.OnDemand.Allows(loss.Repo)
	switch {
	case loss.Origin == store.Synced:
		return upstream.WithLogins, true
	case loss.Origin != store.PulledThrough, open && m.cfg.OnDemand.Explicit():
		return upstream.Configured, true
	default:
		return upstream.Anonymous, open || loss.Chart != nil // a declared dependency may lie outside
	}
}
