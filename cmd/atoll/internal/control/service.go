// Package control runs commands against a data folder, alike whether or not a daemon has
// it open. The process that holds the folder's lock does the work, and every other
// reaches it through a private socket. A replica passes the work on to its leader.
package control

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/airgap/push"
	"github.com/atoll/atoll/sync/report"
)

// Service does the work on an open store.
type Service struct {
	Store     *store.Store
	Scheduler *sync.Scheduler
	Importer  *airgap.Importer
	Misses    *airgap.Misses
	Pusher    *push.Pusher

	Link *replica.Link // nil but on a replica

	// Traffic, if set, is told of the requests of every mirror that is made from then on.
	Traffic mirror.Traffic

	log    *slog.Logger
	daemon atomic.Pointer[Daemon]
}

// Daemon is the state of a running daemon, as far as commands need it.
type Daemon struct {
	Mirror      *mirror.Mirror
	Transparent *transparent.Mode

	// Online ends when the daemon goes offline, or stops.
	Online context.Context

	// ConfigProblem says why the config on disk is not the one in force, if it is not.
	ConfigProblem string
}

// LoadService returns a Service with no daemon, and with the state that s has saved.
func LoadService(ctx context.Context, s *store.Store, log *slog.Logger) (*Service, error) {
	pusher, err := push.LoadPusher(ctx, s, log, transparent.PushAgent())
	if err != nil {
		return nil, err
	}
	service := &Service{Store: s, Pusher: pusher, log: log}
	service.Scheduler, err = sync.LoadScheduler(ctx, s, sync.SchedulerOptions{Log: log, Synced: service.afterSync})
	if err != nil {
		return nil, err
	}
	service.Misses, err = airgap.LoadMisses(ctx, s)
	if err != nil {
		return nil, err
	}
	service.Importer, err = airgap.LoadImporter(ctx, s, log)
	if err != nil {
		return nil, err
	}
	service.Importer.Imported = pusher.Wake
	pusher.LastSync = func() *report.Report { return service.Scheduler.State().Last }
	return service, nil
}

// afterSync has a daemon read the tags that the sync made it forget, or the next page or index would wait for that.
// In a bucket each would be a request that is paid for, and that nobody may need.
func (s *Service) afterSync() {
	s.Pusher.Wake()
	if d := s.daemon.Load(); d != nil && s.Store.Bucket == nil {
		_, _ = s.Store.Catalog.All(d.Online) // whoever needs them meets the error again
	}
}

// SetDaemon tells the service of the daemon that it runs in.
func (s *Service) SetDaemon(d Daemon) { s.daemon.Store(&d) }

// ConfigProblem is the daemon's [Daemon.ConfigProblem].
func (s *Service) ConfigProblem() string { return s.daemon.Load().ConfigProblem }

// NewMirror returns a mirror of the service's store for cfg.
func (s *Service) NewMirror(cfg *config.Config) *mirror.Mirror {
	return mirror.New(s.Store, cfg, mirror.Options{UserAgent: transparent.UserAgent(cfg), Log: s.log, Traffic: s.Traffic})
}

// job is one command's call.
type job struct {
	*Service
	cfg      *config.Config
	progress func(report.Event)
}

// mirror returns a mirror for the job's config, which is the daemon's if that has the same.
func (j job) mirror() (m *mirror.Mirror, release func()) {
	if d := j.daemon.Load(); d != nil && j.cfg.Equal(d.Mirror.Config()) {
		return d.Mirror, func() {}
	}
	m = j.NewMirror(j.cfg)
	return m, m.Close
}

// withMirror is for work that may ask an upstream. In a daemon that is offline, so is
// that work; if the daemon goes offline, it ends.
func withMirror[T any](ctx context.Context, j job, work func(context.Context, *mirror.Mirror) (T, error)) (T, error) {
	if d := j.daemon.Load(); d != nil && d.Mirror.Config().Offline {
		offline := *j.cfg
		offline.Offline = true
		j.cfg = &offline
	} else if d != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(d.Online, func() { cancel(context.Cause(d.Online)) })()
	}
	m, release := j.mirror()
	defer release()
	return work(ctx, m)
}
