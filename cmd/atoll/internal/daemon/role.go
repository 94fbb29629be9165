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
	// run does what outlasts the generations, until ctx ends.
	run(ctx context.Context)
	// runSchedules does the syncs, pushes and imports that a generation's config asks for, until ctx ends.
	runSchedules(ctx context.Context, g *generation)
	// measure adds to a scrape of the metrics.
	measure(state *metrics.State, g *generation)
}

func (d *daemon) chooseRole() role {
	cfg := d.started
	if cfg.IsReplica() {
		d.log.Info("this is a replica", "leader", cfg.Leader.String(), "storage", cfg.Storage.S3.String())
		d.service.Link = replica.NewLink(cfg.Leader, d.service.Store, d.keys)
		return replicaRole{d, d.service.Link}
	}
	size := &metrics.Slow{Measure: func() (int64, error) { return d.service.Store.Blobs.TotalSize(d.work) }}
	if cfg.Storage.InBucket() {
		d.log.Info("this is the writer", "storage", cfg.Storage.S3.String())
		size.Rest = time.Hour // each request is paid for
	}
	return writerRole{d, size}
}

// writerRole is the one instance that changes its store.
type writerRole struct {
	*daemon
	size *metrics.Slow
}

func (w writerRole) wire(g *generation) error {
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

func (w writerRole) run(ctx context.Context) { w.service.Misses.Keep(ctx, w.log) }

func (w writerRole) runSchedules(ctx context.Context, g *generation) {
	awaitPushes := w.service.Pusher.Follow(ctx, g.mirror.Archives)
	defer awaitPushes()
	var inbox sync.WaitGroup
	inbox.Go(func() { w.service.Importer.Follow(ctx, g.mirror.Archives) })
	w.service.Scheduler.Follow(ctx, g.mirror)
	inbox.Wait()
}

func (w writerRole) measure(state *metrics.State, g *generation) {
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

// replicaRole is a replica, which reads the store and leaves all else to its leader.
type replicaRole struct {
	*daemon
	link *replica.Link
}

func (r replicaRole) wire(g *generation) error {
	upstream := airgap.Offline(r.service.Store, r.link.Miss)
	if g.upstreams != nil {
		upstream = r.link.Upstream(g.cfg)
	}
	stored := registry.NewHandler(r.service.Store, g.cfg, registry.Options{
		Archives: r.link, Unpacker: g.mirror, Signatures: g.mirror.Signatures(), Upstream: upstream, Leader: r.link, Pulled: r.metrics.Pulled, Log: r.log,
	})
	routes := r.newRouter(g, stored)
	for _, page := range routes.pages.Routes() {
		page.Handler = r.link.Pages(page.Handler)
	}
	guarded, err := r.guard(g, routes)
	g.handler = r.link.Front(guarded)
	return err
}

func (r replicaRole) run(ctx context.Context) { r.link.Keep(ctx, r.log) }

func (replicaRole) runSchedules(context.Context, *generation) {}

func (r replicaRole) measure(state *metrics.State, _ *generation) {
	state.LeaderReachable = new(r.link.Problem() == nil)
}
