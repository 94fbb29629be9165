// Package daemon is atoll serve: it opens the store and the ports, keeps the schedule,
// and follows the config as it changes.
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/heap"
	"github.com/atoll/atoll/cmd/atoll/internal/listen"
	"github.com/atoll/atoll/cmd/atoll/internal/metrics"
	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
)

// stopTime is how long requests under way get to finish when the daemon stops.
const stopTime = 8 * time.Second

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
	serving, depose := context.WithCancelCause(ctx)
	defer depose(nil)
	s, err := openStore(ctx, cfg, log)
	if err == nil {
		defer s.Close()
		if s.Bucket != nil {
			s.Bucket.OnDeposed(depose)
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
	d := &daemon{log: log, service: service, metrics: metrics.New(), refused: transparent.NewRefused(log), started: cfg, work: work}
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
	d.background.Go(func() { d.role.keep(work) })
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

// certificate returns the one for a replica, for an upstream's name, or else Atoll's own.
func (d *daemon) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if cert := d.keys.CertificateFor(hello); cert != nil {
		return cert, nil
	}
	g := d.current.Load()
	if cert, err := g.transparent.CertificateFor(hello); cert != nil || err != nil {
		return cert, err
	}
	return g.certs.GetCertificate(hello)
}

// tlsConfig prefers HTTP/1.1 where a CONNECT may follow. Go's clients offer an https proxy
// HTTP/2, and then speak HTTP/1.1 to it whatever it has chosen.
func (d *daemon) tlsConfig() *tls.Config {
	usual := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: d.certificate}
	asProxy := usual.Clone()
	asProxy.NextProtos = []string{"http/1.1", "h2"}
	usual.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if d.current.Load().transparent.MayConnect(hello) {
			return asProxy, nil
		}
		return nil, nil
	}
	return usual
}

func (d *daemon) listen(cfg *config.Config) (listeners []net.Listener, err error) {
	tlsConfig := d.tlsConfig()
	protocols := map[string]listen.Protocols{"": listen.Both, "http": listen.HTTPOnly, "https": listen.HTTPSOnly}
	var sockets []net.Listener
	for _, l := range cfg.Listen {
		socket, err := net.Listen("tcp", l.Addr)
		if err != nil {
			for _, opened := range sockets {
				opened.Close()
			}
			return nil, fmt.Errorf("%w; free the port, or set listen to another in the config%s", err, listen.Hint(runtime.GOOS, l.Addr))
		}
		sockets = append(sockets, socket)
	}
	for i, socket := range sockets {
		listeners = append(listeners, listen.New(socket, protocols[cfg.Listen[i].Scheme], tlsConfig, d.log))
	}
	return listeners, nil
}

func (d *daemon) serveHTTP(ctx context.Context, listeners []net.Listener) error {
	server := newServer(d, d.log)
	defer server.Close()
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() { failed <- server.Serve(listener) }()
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	d.log.Info("stopping")
	d.current.Load().stopSyncing()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	if server.Shutdown(grace) != nil {
		d.log.Warn("some requests were cut off")
	}
	return nil
}
