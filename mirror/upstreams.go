package mirror

import (
	"sync"

	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
)

// Upstreams is the part of a [Mirror] that makes connections. An offline Mirror has none.
type Upstreams struct {
	*Archives
	pool      *upstream.Pool
	downloads chartDownloads
	listed    *sync.Map // the hosts of ListHost
}

func newUpstreams(a *Archives, opts Options) *Upstreams {
	u := &Upstreams{Archives: a, downloads: newChartDownloads(), listed: &sync.Map{}}
	u.pool = upstream.New(upstream.Options{
		Upstreams: a.cfg.Upstreams,
		Listed:    u.lists,
		UserAgent: opts.UserAgent,
		Traffic:   opts.Traffic,
	})
	return u
}

// ListHost says that the user's own files name host. Like one in the config, it may then be on a private address.
func (u *Upstreams) ListHost(host string) { u.listed.Store(host, true) }

func (u *Upstreams) lists(host string) bool {
	_, listed := u.listed.Load(host)
	return listed || u.cfg.ListsHost(host)
}

// Quotas returns those that registries have reported, sorted by host.
func (u *Upstreams) Quotas() []Quota { return u.pool.Quotas() }

// Registry returns remote, which fills the repository repo of the store.
func (u *Upstreams) Registry(repo string, remote *Remote) *Registry {
	return &Registry{
		Remote:         remote,
		stored:         graph.StoredRepository{Store: u.store, Name: repo},
		needsSignature: u.gate.Applies(repo),
	}
}
