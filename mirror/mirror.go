// Package mirror brings charts and images from their upstreams into a store.
//
// Data flows one way. A [Session] makes the upstreams a source for the graph, graph.Copy
// moves what that leads to, and a [Target] commits it. [Archives] does all that needs a look
// inside a chart, and needs no upstream.
package mirror

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// ErrOffline means that the work needs an upstream, and the config forbids that.
var ErrOffline error = problem.New(problem.Offline, "the config says offline: true, so no upstream is asked").
	Fix("remove that key, or use atoll verify to check what is stored")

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

// Temporary reports whether an error of this package may pass without a person's help.
func Temporary(err error) bool {
	return upstream.Temporary(err) || problem.KindOf(err) == problem.Temporary || errors.Is(err, store.ErrUnavailable)
}

// UnknownHost reports whether an error of this package is a host name that does not resolve.
func UnknownHost(err error) bool { return upstream.Gone(err) && upstream.Temporary(err) }

// PrivateAddress reports whether an error of this package is its refusal of a private host that the user has not named.
func PrivateAddress(err error) bool { return upstream.PrivateAddress(err) }

// Reopens returns when the upstream that an error of this package comes from takes requests again, or the zero time.
func Reopens(err error) time.Time { return upstream.Reopens(err) }
