package transparent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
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
