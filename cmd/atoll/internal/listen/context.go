package listen

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

type (
	listenerKey   struct{}
	connectionKey struct{}
)

// connection is what a request came over.
type connection struct {
	socket  *watchedConn // nil if the listener is not this package's
	connect http.Header  // nil if there was no CONNECT
}

// Prepare lets the handlers of a server use [Connect], [Connected] and [JoinWrites].
func Prepare(server *http.Server) {
	server.BaseContext = func(l net.Listener) context.Context {
		return context.WithValue(context.Background(), listenerKey{}, l)
	}
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, describe(conn))
	}
}

func describe(conn net.Conn) connection {
	switch conn := conn.(type) {
	case *tls.Conn:
		return describe(conn.NetConn())
	case *proxiedConn:
		return connection{socket: describe(conn.Conn).socket, connect: conn.header}
	case *watchedConn:
		return connection{socket: conn}
	default:
		return connection{}
	}
}

func connectionOf(r *http.Request) connection {
	c, _ := r.Context().Value(connectionKey{}).(connection)
	return c
}

// Connected returns the header of the CONNECT after which r came, or nil if there was none.
func Connected(r *http.Request) http.Header { return connectionOf(r).connect }
