package upstream

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// catchUp is how far a connection may make up for a sleep that was too long.
const catchUp = 20 * time.Millisecond

// connection is what the answers on one TCP connection share.
type connection struct {
	mu  sync.Mutex
	due time.Time // when the bytes so far have gone at its rate
}

type connectionKey struct{}

func withConnection(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{})
}

// ConnectionRate limits the bytes a second of each connection. Over HTTP/2, its answers share them.
func ConnectionRate(bytesPerSecond float64) Fault {
	return wrapWriter(func(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
		c := r.Context().Value(connectionKey{}).(*connection)
		c.reserve(0, 0) // a connection saves nothing up while it is idle
		return &pacedWriter{ResponseWriter: w, connection: c, bytesPerSecond: bytesPerSecond}
	})
}

// reserve returns when bytes that take a time have gone.
func (c *connection) reserve(takes, behind time.Duration) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earliest := time.Now().Add(-behind); c.due.Before(earliest) {
		c.due = earliest
	}
	c.due = c.due.Add(takes)
	return c.due
}

type pacedWriter struct {
	http.ResponseWriter
	connection     *connection
	bytesPerSecond float64
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pacedWriter) Write(p []byte) (int, error) {
	takes := time.Duration(float64(len(p)) / w.bytesPerSecond * float64(time.Second))
	time.Sleep(time.Until(w.connection.reserve(takes, catchUp)))
	return w.ResponseWriter.Write(p)
}
