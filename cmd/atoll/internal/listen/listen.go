// Package listen answers HTTP and HTTPS on one port, telling connections apart
// by their first byte.
package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"
)

// Protocols says what a port accepts.
type Protocols int

// A client that speaks a protocol which the port does not accept gets a plain 400.
const (
	Both Protocols = iota
	HTTPOnly
	HTTPSOnly
)

const (
	// handshakeTimeout is the time that a client has to send its first byte and
	// finish any TLS handshake.
	handshakeTimeout = 30 * time.Second
	// acceptPause is the wait after a temporary Accept error.
	acceptPause = 100 * time.Millisecond
)

type timeouts struct{ handshake, stall time.Duration }

type listener struct {
	inner     net.Listener
	accept    Protocols
	tlsConfig *tls.Config
	timeouts  timeouts

	handshakeLog, acceptLog *limitedLog

	ready   chan net.Conn
	ctx     context.Context // ends with the listener; its cause is what Accept returns
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
}

// New returns a listener for [net/http.Server.Serve]. It yields inner's connections, which
// must be TCP, with any TLS handshake done. A write to one fails once the client has taken
// nothing for [StallTimeout]. tlsConfig may be nil for [HTTPOnly].
//
// HTTP/2 is offered unless tlsConfig sets NextProtos. The server speaks it as long
// as its own TLSConfig, TLSNextProto and Protocols are left unset.
func New(inner net.Listener, accept Protocols, tlsConfig *tls.Config, log *slog.Logger) net.Listener {
	return start(inner, accept, tlsConfig, log, timeouts{handshake: handshakeTimeout, stall: StallTimeout})
}

func start(inner net.Listener, accept Protocols, tlsConfig *tls.Config, log *slog.Logger, limits timeouts) *listener {
	if tlsConfig != nil && len(tlsConfig.NextProtos) == 0 {
		tlsConfig = tlsConfig.Clone()
		tlsConfig.NextProtos = []string{"h2", "http/1.1"}
	}
	log = log.With("listen", inner.Addr().String())
	l := &listener{
		inner:        inner,
		accept:       accept,
		tlsConfig:    tlsConfig,
		timeouts:     limits,
		handshakeLog: &limitedLog{log: log},
		acceptLog:    &limitedLog{log: log},
		ready:        make(chan net.Conn),
	}
	l.ctx, l.stop = context.WithCancelCause(context.Background())
	l.workers.Go(l.run)
	return l
}

// Accept returns the next connection whose protocol is known and accepted.
func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.ready:
		return conn, nil
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

// Close closes the port and every connection that Accept has not returned.
func (l *listener) Close() error {
	l.stop(net.ErrClosed)
	err := l.inner.Close()
	l.workers.Wait()
	return err
}

func (l *listener) Addr() net.Addr { return l.inner.Addr() }

func (l *listener) run() {
	for l.ctx.Err() == nil {
		conn, err := l.inner.Accept()
		switch {
		case err == nil:
			l.workers.Go(func() { l.admit(conn, func(ctx context.Context) net.Conn { return l.detectProtocol(ctx, conn) }) })
		case temporary(err):
			l.acceptLog.warn("cannot accept connections for now", "error", err)
			select {
			case <-time.After(acceptPause):
			case <-l.ctx.Done():
			}
		default:
			l.stop(err)
		}
	}
}

// temporary reports whether err is a shortage that passes as connections end.
func temporary(err error) bool {
	var t interface{ Temporary() bool }
	return errors.As(err, &t) && t.Temporary() || errors.Is(err, syscall.ENOBUFS) || errors.Is(err, syscall.ENOMEM)
}

// admit hands raw to Accept once detect has found what it speaks, or closes it.
func (l *listener) admit(raw net.Conn, detect func(context.Context) net.Conn) {
	ctx, cancel := context.WithTimeout(l.ctx, l.timeouts.handshake)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { raw.Close() })
	conn := detect(ctx)
	if keep() && conn != nil {
		select {
		case l.ready <- conn:
			return
		case <-l.ctx.Done():
		}
	}
	raw.Close()
}
