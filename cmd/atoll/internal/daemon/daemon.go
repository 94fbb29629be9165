// Package daemon is atoll serve: it opens the store and the ports, keeps the schedule,
// and follows the config as it changes.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/heap"
	"github.com/atoll/atoll/cmd/atoll/internal/metrics"
	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
)

var errStopping = errors.New("the daemon is stopping")

type daemon struct {
	log     *slog.Logger
	service *control.Service
	metrics *metrics.Metrics
	refused *transparent.Refused
	role    role
	started *config.Config // the one whose listen, data and storage are in force
	keys    *replica.Keys  // nil with no bucket

	issuerKeys auth.IssuerKeys

	// work outlasts the requests, which may be waiting for a download.
	work       context.Context
	background sync.WaitGroup

	current atomic.Pointer[generation]
}

// Serve runs the daemon until ctx ends, and then stops it cleanly.
func Serve(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	serving, stopServing := context.WithCancelCause(ctx)
	defer stopServing(nil)
	s, err := openStore(ctx, cfg, log)
	if err == nil {
		defer s.Close()
		if s.Bucket != nil {
			s.Bucket.OnDeposed(stopServing)
		}
		err = serve(serving, s, cfg, log)
	}
	switch cause := context.Cause(serving); {
	case errors.Is(cause, store.ErrOtherWriter):
		return cause
	case errors.Is(err, errStopping), cause != nil && errors.Is(err, cause):
		return nil
	}
	return err
}

// newDaemon returns one that has no generation yet, and whose background work lasts as long as work does.
func newDaemon(ctx, work context.Context, s *store.Store, cfg *config.Config, log *slog.Logger) (*daemon, error) {
	service, err := control.LoadService(ctx, s, log)
	if err != nil {
		return nil, err
	}
	d := &daemon{
		log:     log,
		service: service,
		metrics: metrics.New(),
		refused: transparent.NewRefused(log),
		started: cfg,
		work:    work,
	}
	d.service.Traffic = d.metrics.Traffic()
	d.watchState()
	if err := d.join(ctx); err != nil {
		return nil, err
	}
	d.role = d.chooseRole()
	return d, nil
}

func serve(ctx context.Context, s *store.Store, cfg *config.Config, log *slog.Logger) error {
	work, stopWork := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopWork(errStopping)
	d, err := newDaemon(ctx, work, s, cfg, log)
	if err != nil {
		return err
	}
	defer d.background.Wait()
	defer stopWork(errStopping)

	first, err := d.prepare(cfg)
	if err != nil {
		return err
	}
	listeners, err := d.listen(cfg)
	if err != nil {
		return err
	}
	d.activate(first)
	d.background.Go(func() { d.role.run(work) })
	d.background.Go(func() { heap.ReleaseWhenIdle(work) })
	stopSocket, err := d.service.Listen(work, cfg.Data)
	if err != nil {
		return err
	}
	defer stopSocket()
	defer stopWork(errStopping) // first, or the socket would wait for a whole sync

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() { d.watch(ctx, cfg) })

	log.Info("serving", "version", version.String(), "listen", fmt.Sprint(cfg.Listen), "address", cfg.Addresses[0].String(), "data", cfg.Data, "config", cfg.File)
	return d.serveHTTP(ctx, listeners)
}

// openStore waits for a command that has the data folder open, but not for another daemon.
func openStore(ctx context.Context, cfg *config.Config, log *slog.Logger) (*store.Store, error) {
	for told := false; ; told = true {
		s, err := store.Open(ctx, cfg)
		if !errors.Is(err, store.ErrLocked) {
			return s, err
		}
		if control.DaemonStatus(ctx, cfg.Data) != nil {
			return nil, fmt.Errorf("data folder %s: another atoll serve has it open; stop that one, or set data to another folder", cfg.Data)
		}
		if !told {
			log.Info("waiting for another process to leave the data folder", "data", cfg.Data)
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return nil, errStopping
		}
	}
}
