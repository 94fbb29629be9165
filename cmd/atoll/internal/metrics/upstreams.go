package metrics

import (
	"net/http"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/atoll/atoll/mirror"
)

// Charts, redirects and wildcards in onDemand can name any host. Those past the first
// maxHosts share one label.
const (
	maxHosts = 64
	other    = "other"
)

// upstreams are the metrics of the requests that Atoll makes.
type upstreams struct {
	requests, errors, limited, received *prometheus.CounterVec
	remaining, limit, reopens           *prometheus.GaugeVec

	mu    sync.Mutex
	hosts map[string]bool
}

func newUpstreams(factory promauto.Factory) *upstreams {
	byUpstream := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"upstream"})
	}
	return &upstreams{
		requests:  counters(factory, "upstream_requests_total", "Requests to an upstream, each retry and redirect included.", "upstream"),
		errors:    counters(factory, "upstream_errors_total", "Requests that got no answer, a broken one, or a status of 500 or more.", "upstream"),
		limited:   counters(factory, "upstream_rate_limited_total", "Requests that were answered with 429.", "upstream"),
		received:  counters(factory, "upstream_received_bytes_total", "Bytes read from an upstream.", "upstream"),
		remaining: byUpstream("upstream_rate_limit_remaining", "What an upstream last said in RateLimit-Remaining."),
		limit:     byUpstream("upstream_rate_limit", "What an upstream last said in RateLimit-Limit."),
		reopens:   byUpstream("upstream_rate_limit_reopens_timestamp_seconds", "When a spent quota has pulls again at the latest, and else 0."),
		hosts:     map[string]bool{},
	}
}

// Traffic returns what a mirror tells of its requests.
func (m *Metrics) Traffic() mirror.Traffic { return m.upstreams }

func (u *upstreams) Asked(host string) { u.requests.WithLabelValues(u.label(host)).Inc() }
func (u *upstreams) Broke(host string) { u.errors.WithLabelValues(u.label(host)).Inc() }

func (u *upstreams) Received(host string, bytes int) {
	u.received.WithLabelValues(u.label(host)).Add(float64(bytes))
}

func (u *upstreams) Answered(host string, status int) {
	label := u.label(host)
	switch {
	case status == http.StatusTooManyRequests:
		u.limited.WithLabelValues(label).Inc()
	case status >= http.StatusInternalServerError:
		u.errors.WithLabelValues(label).Inc()
	}
}

func (u *upstreams) Reported(q mirror.Quota) {
	label := u.label(q.Host)
	if label == other {
		return
	}
	u.remaining.WithLabelValues(label).Set(float64(q.Remaining))
	u.limit.WithLabelValues(label).Set(float64(q.Limit))
	u.reopens.WithLabelValues(label).Set(float64(max(0, q.Reopens.Unix())))
}

func (u *upstreams) label(host string) string {
	host = strings.ToValidUTF8(host, "?") // the client library panics on anything else
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.hosts[host] {
		return host
	}
	if len(u.hosts) == maxHosts {
		host = other
	} else {
		u.hosts[host] = true
	}
	// Prometheus sees no increase in a counter that begins at its first error.
	u.errors.WithLabelValues(host)
	u.limited.WithLabelValues(host)
	return host
}
