package daemon

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
)

var errWentOffline = errors.New("the daemon's config now says offline: true, which ends all work that may ask an upstream")

// generation is all that the daemon builds from one config. A change of the config
// swaps it whole, and requests under way finish with the old one.
type generation struct {
	cfg       *config.Config
	certs     *certs.Source
	mirror    *mirror.Mirror
	upstreams *mirror.Upstreams // nil if it is offline
	routes    *router
	handler   http.Handler // the routes behind access control, and those between instances

	transparent *transparent.Mode
	front       http.Handler // takes each request first, and counts it on its way to handler

	// online is handed on from one generation to the next, until one is offline.
	online    context.Context
	goOffline context.CancelCauseFunc

	awaitDownloads func()
	stopSyncing    func() // returns once the schedule has stopped
}

// prepare builds a generation, and changes nothing yet.
func (d *daemon) prepare(cfg *config.Config) (*generation, error) {
	g := &generation{cfg: cfg, mirror: d.service.NewMirror(cfg), awaitDownloads: func() {}}
	g.upstreams, _ = g.mirror.Online()
	var err error
	g.certs, err = certs.For(cfg, d.started.Data)
	if err != nil {
		return nil, err
	}
	g.transparent = transparent.New(cfg, d.service.Store, d.started.Data, d.refused)
	if err := g.transparent.Prepare(d.work); err != nil {
		return nil, err
	}
	if last := d.current.Load(); last != nil && last.upstreams != nil && g.upstreams != nil {
		g.online = last.online
		g.goOffline = last.goOffline
	} else {
		g.online, g.goOffline = context.WithCancelCause(d.work)
	}
	err = d.role.wire(g)
	g.front = g.transparent.Handler(transparent.RefuseOwnPush(d.metrics.Count(g.handler)), g.certs.GetCertificate)
	return g, err
}

// activate puts g in force, and starts its schedule once the last one's has stopped.
func (d *daemon) activate(g *generation) {
	syncing, cancel := context.WithCancel(g.online)
	stopped := make(chan struct{})
	g.stopSyncing = func() {
		cancel()
		<-stopped
	}
	d.service.Store.Audit.SetMaxSize(g.cfg.Audit.MaxSize)
	last := d.current.Swap(g)
	d.report(d.restartNeeded(g.cfg))
	d.warnIfOpen(g.cfg)
	if last != nil {
		if last.online != g.online {
			last.goOffline(errWentOffline)
		}
		last.stopSyncing()
	}
	d.background.Go(func() {
		d.role.runSchedules(syncing, g)
		close(stopped)
		g.awaitDownloads()
		g.mirror.Close()
	})
}

// report tells commands of the generation in force, and why the config on disk differs from it.
func (d *daemon) report(problem string) {
	g := d.current.Load()
	d.service.SetDaemon(control.Daemon{Mirror: g.mirror, Transparent: g.transparent, Online: g.online, ConfigProblem: problem})
}

func (d *daemon) restartNeeded(cfg *config.Config) string {
	var problem string
	switch {
	case !slices.Equal(cfg.Listen, d.started.Listen) || cfg.Data != d.started.Data:
		problem = "listen or data has changed; restart Atoll to apply that"
	case cfg.Storage.S3 != d.started.Storage.S3 || cfg.Leader != d.started.Leader:
		problem = "storage.s3 or leader has changed; restart Atoll to apply that"
	default:
		return ""
	}
	d.log.Warn(problem)
	return problem
}

// watch follows the config's files until ctx ends.
func (d *daemon) watch(ctx context.Context, cfg *config.Config) {
	if cfg.File == "" {
		return
	}
	config.Watch(ctx, cfg, func(changed *config.Config, err error) {
		var next *generation
		if err == nil {
			next, err = d.prepare(changed)
		}
		if err != nil {
			d.log.Error("the config has a mistake, so the last good one stays in force", "error", err)
			d.report(err.Error())
			return
		}
		d.activate(next)
		d.log.Info("config reloaded", "config", changed.File)
	})
}
