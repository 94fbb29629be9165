// Package metrics counts what a daemon does, and serves the counts to Prometheus.
//
// No label takes its value from a request as it came, so no client can make the set of
// series grow without bound.
package metrics

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/auth"
)

const parallelScrapes = 8

// Metrics are those of one daemon. They outlast changes of its config.
type Metrics struct {
	all       *prometheus.Registry
	own       prometheus.Registerer // puts atoll_ before each name
	clients   clients
	upstreams *upstreams
	pulls     map[registry.Pull]prometheus.Counter
}

// New returns metrics that are all zero.
func New() *Metrics {
	all := prometheus.NewRegistry()
	all.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	own := prometheus.WrapRegistererWithPrefix("atoll_", all)
	factory := promauto.With(own)
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "1, with the version as a label.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)

	hits := counters(factory, "cache_hits_total", "Pulls of an upstream's content that was in the store.", "kind")
	misses := counters(factory, "cache_misses_total", "Pulls of an upstream's content that was not in the store.", "kind")
	pulls := map[registry.Pull]prometheus.Counter{}
	for _, kind := range []registry.PullKind{registry.PullManifest, registry.PullBlob, registry.PullChart, registry.PullFile} {
		pulls[registry.Pull{Kind: kind, Stored: true}] = hits.WithLabelValues(string(kind))
		pulls[registry.Pull{Kind: kind}] = misses.WithLabelValues(string(kind))
	}
	return &Metrics{all: all, own: own, clients: newClients(factory), upstreams: newUpstreams(factory), pulls: pulls}
}

func counters(factory promauto.Factory, name, help string, labels ...string) *prometheus.CounterVec {
	return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Pulled counts a hit or a miss.
func (m *Metrics) Pulled(pull registry.Pull) { m.pulls[pull].Inc() }

// Handler returns the handler for /metrics.
func (m *Metrics) Handler(log *slog.Logger) http.Handler {
	opts := promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError}
	scrapes := semaphore.NewWeighted(parallelScrapes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !scrapes.TryAcquire(1) {
			http.Error(w, "too many scrapes are under way; try again", http.StatusServiceUnavailable)
			return
		}
		defer scrapes.Release(1)
		var shown prometheus.Gatherer = m.all
		if rights := auth.RightsOf(r.Context()); !rights.MayPullAll() {
			shown = restrict(m.all, rights)
		}
		promhttp.HandlerFor(shown, opts).ServeHTTP(w, r)
	})
}
