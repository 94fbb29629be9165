package mirror

import (
	"cmp"
	"log/slog"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Options are the parts of a Mirror that can be left out.
type Options struct {
	UserAgent string
	Log       *slog.Logger
	Traffic   Traffic
}

// Traffic is told of each request to an upstream.
type Traffic = upstream.Traffic

// Quota is what a registry last said of the pulls that it allows.
type Quota = upstream.Quota

// Mirror joins a store to the upstreams of one configuration. It is safe for concurrent use.
type Mirror struct {
	*Archives
	upstreams *Upstreams // nil if the config says offline
}

// New returns a Mirror. It opens no connection yet. An offline one has no part that could.
func New(s *store.Store, cfg *config.Config, opts Options) *Mirror {
	m := &Mirror{Archives: newArchives(s, cfg, cmp.Or(opts.Log, slog.New(slog.DiscardHandler)))}
	if !cfg.Offline {
		m.upstreams = newUpstreams(m.Archives, opts)
	}
	return m
}

// On returns a Mirror of another store, which shares what m remembers of charts by their digests.
func (m *Mirror) On(s *store.Store) *Mirror {
	other := New(s, m.cfg, Options{})
	other.facts = m.facts
	other.installers = m.installers
	return other
}

// Online returns the part that asks upstreams, or [ErrOffline].
func (m *Mirror) Online() (*Upstreams, error) {
	if m.upstreams == nil {
		return nil, ErrOffline
	}
	return m.upstreams, nil
}

// Quotas returns those that upstreams have reported, sorted by host.
func (m *Mirror) Quotas() []Quota {
	if m.upstreams == nil {
		return nil
	}
	return m.upstreams.Quotas()
}

// Close closes idle connections. Work under way goes on.
func (m *Mirror) Close() {
	if m.upstreams != nil {
		m.upstreams.pool.Close()
	}
}
