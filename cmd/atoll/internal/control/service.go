// Package control runs commands against a data folder, alike whether or not a daemon has
// it open. The process that holds the folder's lock does the work, and every other
// reaches it through a private socket. A replica passes the work on to its leader.
//
// The socket is run/control.sock in the data folder, and only its owner can reach it. A call is a POST of
// JSON to the operation's name. The answer is lines of JSON: any number of events, and then a result or a
// failure. A replica sends its leader only the arguments, followed by a tar of the files that they name.
// Both ends must be the same release, so none of this is promised.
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

// Background returns the context for work that outlasts the request that started it. It ends when the daemon stops or goes offline.
func (s *Service) Background() context.Context {
	if d := s.daemon.Load(); d != nil {
		return d.Online
	}
	return context.Background()
}

// NewMirror returns a mirror of the service's store for cfg.
func (s *Service) NewMirror(cfg *config.Config) *mirror.Mirror {
	return mirror.New(s.Store, cfg, mirror.Options{UserAgent: transparent.UserAgent(cfg), Log: s.log, Traffic: s.Traffic})
}
