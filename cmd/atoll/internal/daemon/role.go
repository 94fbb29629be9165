package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/metrics"
	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/sync/airgap"
)

// role is the parts in which a writer and a replica differ. It is chosen once, at the start.
type role interface {
	// wire completes a generation with its handler.
	wire(g *generation) error
	// keep does what outlasts the generations, until ctx ends.
	keep(ctx context.Context)
	// follow does what a generation's config has to be done unasked, until ctx ends.
	follow(ctx context.Context, g *generation)
	// measure adds to a scrape of the metrics.
	measure(state *metrics.State, g *generation)
}

func (d *daemon) chooseRole() role {
	cfg := d.started
	if cfg.IsReplica() {
		d.log.Info("this is a replica", "leader", cfg.Leader.String(), "storage", cfg.Storage.S3.String())
		d.service.Link = replica.NewLink(cfg.Leader, d.service.Store, d.keys)
		return follower{d, d.service.Link}
	}
	size := &metrics.Slow{Measure: func() (int64, error) { return d.service.Store.Blobs.TotalSize(d.work) }}
	if cfg.Storage.InBucket() {
		d.log.Info("this is the writer", "storage", cfg.Storage.S3.String())
		size.Rest = time.Hour // each request is paid for
	}
	return writer{d, size}
}

// writer is the one instance that changes its store.
type writer struct {
	*daemon
	size *metrics.Slow
}

func (w writer) wire(g *generation) error {
	service := w.service
	upstream := airgap.Offline(service.Store, service.Misses.Add)
	if g.upstreams != nil {
		cache := pullthrough.New(g.online, g.upstreams, service.Scheduler.Held(g.cfg))
		cache.Chosen = service.Scheduler.Chooses
		upstream = cache
		g.awaitDownloads = cache.Wait
	}
	stored := registry.NewHandler(service.Store, g.cfg, registry.Options{
		Archives: g.mirror, Unpacker: g.mirror, Signatures: g.mirror.Signatures(), Upstream: upstream, Pulled: w.metrics.Pulled, Log: w.log,
	})
	guarded, err := w.guard(g, w.newRouter(g, stored))
	g.handler = &replica.Leader{
		Keys: w.keys, Store: service.Store, Upstream: upstream, Misses: service.Misses, Archives: g.mirror,
		Commands: service.Commands(), Next: guarded,
	}
	return err
}

func (w writer) keep(ctx context.Context) { w.service.Misses.Keep(ctx, w.log) }

func (w writer) follow(ctx context.Context, g *generation) {
	awaitPushes := w.service.Pusher.Follow(ctx, g.mirror.Archives)
	defer awaitPushes()
	var inbox sync.WaitGroup
	inbox.Go(func() { w.service.Importer.Follow(ctx, g.mirror.Archives) })
	w.service.Scheduler.Follow(ctx, g.mirror)
	inbox.Wait()
}

func (w writer) measure(state *metrics.State, g *generation) {
	state.GC = new(w.service.Scheduler.GCState())
	state.Scrub = new(w.service.Scheduler.ScrubState())
	damage := w.service.Store.Damage
	if open, err := damage.Open(w.work); err == nil {
		state.Damage = &metrics.Damage{Open: len(open), Found: damage.Found()}
	}
	state.Push = w.service.Pusher.States(g.cfg)
	state.StoreSize = w.size.Value()
	if g.upstreams != nil {
		unstored, _ := w.service.Store.Unstored.Count()
		state.Unstored = &unstored
		state.Sync = new(w.service.Scheduler.State())
	}
}

// follower is a replica, which reads the store and leaves all else to its leader.
type follower struct {
	*daemon
	link *replica.Link
}

func (f follower) wire(g *generation) error {
	upstream := airgap.Offline(f.service.Store, f.link.Miss)
	if g.upstreams != nil {
		upstream = f.link.Upstream(g.cfg)
	}
	stored := registry.NewHandler(f.service.Store, g.cfg, registry.Options{
		Archives: f.link, Unpacker: g.mirror, Signatures: g.mirror.Signatures(), Upstream: upstream, Leader: f.link, Pulled: f.metrics.Pulled, Log: f.log,
	})
	routes := f.newRouter(g, stored)
	for _, page := range routes.pages.Routes() {
		page.Handler = f.link.Pages(page.Handler)
	}
	guarded, err := f.guard(g, routes)
	g.handler = f.link.Front(guarded)
	return err
}

func (f follower) keep(ctx context.Context) { f.link.Keep(ctx, f.log) }

func (follower) follow(context.Context, *generation) {}

func (f follower) measure(state *metrics.State, _ *generation) {
	state.LeaderReachable = new(f.link.Problem() == nil)
}
