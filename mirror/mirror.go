// Package mirror gets charts and images from their upstreams into a store: for a sync
// through a [Session], and for a waiting client through [Demand].
package mirror

import (
	"cmp"
	"errors"
	"log/slog"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Bounds on the chart archives that are in memory at once. Downloads and renders are
// counted apart, so that a slow one holds up no work on stored charts.
const (
	parallelArchives       = 4
	parallelChartDownloads = 8
)

// Options are the parts of a Mirror that can be left out.
type Options struct {
	UserAgent string
	Log       *slog.Logger
	Traffic   Traffic
}

// Traffic is told of each request to an upstream.
type Traffic = upstream.Traffic

// Mirror joins a store to the upstreams of one configuration. It is safe for concurrent use.
type Mirror struct{ *core }

// core is what a Mirror shares with its sessions and its pull-through side.
type core struct {
	store *store.Store
	cfg   *config.Config
	pool  *upstream.Pool
	log   *slog.Logger

	archives     *semaphore.Weighted
	downloadRoom *semaphore.Weighted
	renderRoom   *semaphore.Weighted
	downloading  turns[digest.Digest]
	rewriting    turns[digest.Digest]
}

// New returns a Mirror. It opens no connection yet.
func New(s *store.Store, cfg *config.Config, opts Options) *Mirror {
	return &Mirror{&core{
		store:        s,
		cfg:          cfg,
		pool:         upstream.New(upstream.Options{Upstreams: cfg.Upstreams, Listed: cfg.ListsHost, Offline: cfg.Offline, UserAgent: opts.UserAgent, Traffic: opts.Traffic}),
		log:          cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		archives:     semaphore.NewWeighted(parallelArchives),
		downloadRoom: semaphore.NewWeighted(parallelChartDownloads),
		renderRoom:   semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}}
}

// Config returns the configuration that m was made for.
func (m *Mirror) Config() *config.Config { return m.cfg }

// Store returns the store that m fills.
func (m *Mirror) Store() *store.Store { return m.store }

// Close closes idle connections. Work under way goes on.
func (m *Mirror) Close() { m.pool.Close() }

// Temporary reports whether an error of this package may pass without a person's help.
func Temporary(err error) bool {
	return upstream.Temporary(err) || errors.Is(err, store.ErrUnavailable)
}

// unnamed drops subject from the front of err, for a caller that names the thing itself.
func unnamed(err error, subject string) error {
	return reworded{strings.TrimPrefix(err.Error(), subject+": "), err}
}

// reworded is an error of the same kind as its cause, in words of its own.
type reworded struct {
	problem string
	cause   error
}

func (e reworded) Error() string { return e.problem }
func (e reworded) Unwrap() error { return e.cause }
