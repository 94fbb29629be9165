package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"runtime"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/listen"
	"github.com/atoll/atoll/config"
)

// stopTime is how long requests under way get to finish when the daemon stops.
const stopTime = 8 * time.Second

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
