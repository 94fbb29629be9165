package transparent

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// Bounds on what is kept and logged, since anyone who reaches the port can name hosts.
const (
	maxRefused  = 20
	logInterval = time.Minute
)

// Refused remembers the last hosts that clients asked the proxy for in vain. Only the host is
// known of such a request, since Atoll has no certificate by which to see more.
type Refused struct {
	hosts   *lru.Cache[string, struct{}]
	log     *slog.Logger
	logging *rate.Limiter
}

// NewRefused returns a Refused that logs each new host.
func NewRefused(log *slog.Logger) *Refused {
	hosts, _ := lru.New[string, struct{}](maxRefused) // it fails only for a size of zero
	return &Refused{hosts: hosts, log: log, logging: rate.NewLimiter(rate.Every(logInterval), maxRefused)}
}

func (r *Refused) note(host, client string) {
	known := r.hosts.Contains(host)
	r.hosts.Add(strings.Clone(host), struct{}{})
	if !known && r.logging.Allow() {
		r.log.Warn("a client asked the proxy for a host that Atoll does not answer for", "host", host, "client", client)
	}
}

// Notes tells of the refused hosts that Atoll still does not answer for.
func (m *Mode) Notes(ctx context.Context) []string {
	hosts := slices.DeleteFunc(m.refused.hosts.Keys(), func(host string) bool {
		answered, _ := m.answersHost(ctx, host) // a status fails by itself where the store does
		return answered
	})
	if len(hosts) == 0 || !m.cfg.Transparent.On() {
		return nil
	}
	slices.Sort(hosts)
	return []string{fmt.Sprintf("clients asked the proxy for %s, which Atoll does not answer for; for each, %s", strings.Join(hosts, ", "), m.remedy())}
}

// failure logs err, and returns what its client is told.
func (m *Mode) failure(err error) string {
	m.logError(err)
	return unavailable
}

func (m *Mode) logError(err error) {
	if m.refused.logging.Allow() {
		m.refused.log.Error("transparent mode cannot answer", "error", err)
	}
}

// refusal notes a host that Atoll does not answer for, and returns what its client is told.
func (m *Mode) refusal(r *http.Request, host string) string {
	switch {
	case !m.cfg.Transparent.On():
		return "Atoll is no proxy unless its config has transparent: true"
	case !config.ValidHost(naming.Host(host)):
		return "Atoll does not answer for this host"
	}
	m.refused.note(host, r.RemoteAddr)
	return fmt.Sprintf("Atoll does not answer for %s; %s", host, m.remedy())
}

func (m *Mode) remedy() string {
	if m.cfg.Transparent.Stored {
		return "sync or import something from there, or put it in the client's NO_PROXY"
	}
	return "list it under transparent in Atoll's config, or put it in the client's NO_PROXY"
}
