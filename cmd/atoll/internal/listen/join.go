package listen

import (
	"io"
	"net/http"
	"sync"
)

// The sizes of a write that is worth joining. The server itself joins a smaller one with the
// headers, in its buffer of 4 KiB, and for a larger one the copy costs more than the call.
const (
	minJoined = 3 << 10
	maxJoined = 32 << 10
)

var joinBuffers = sync.Pool{New: func() any { return new([]byte) }}

// JoinWrites returns next, with each write of an HTTP/1 answer reaching the socket in one call. The
// server would split it at the end of its buffer, and TLS at each record, and each part wakes the client.
// The server needs [Prepare].
func JoinWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn := connectionOf(r).socket; conn != nil && r.ProtoMajor == 1 && r.Method == http.MethodGet {
			w = &joinedResponse{ResponseWriter: w, conn: conn, secure: r.TLS != nil}
		}
		next.ServeHTTP(w, r)
	})
}

type joinedResponse struct {
	http.ResponseWriter
	conn   *watchedConn
	secure bool
	begun  bool
}

func (w *joinedResponse) Write(p []byte) (int, error) {
	split := w.secure || !w.begun
	w.begun = true
	if !split || len(p) < minJoined || len(p) > maxJoined {
		return w.ResponseWriter.Write(p)
	}
	w.conn.hold()
	n, err := w.ResponseWriter.Write(p)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	if failure := w.conn.release(); failure != nil {
		return 0, failure
	}
	return n, err
}

// ReadFrom keeps the way open for sendfile, which TLS has no use for.
func (w *joinedResponse) ReadFrom(r io.Reader) (int64, error) {
	if w.secure {
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	w.begun = true
	return io.Copy(w.ResponseWriter, r)
}

// Unwrap is for [http.ResponseController].
func (w *joinedResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// hold has writes gather in memory until release.
func (c *watchedConn) hold() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.held = joinBuffers.Get().(*[]byte)
}

// release sends what has gathered. If that fails it closes the connection, since the layers above take it as sent.
func (c *watchedConn) release() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	held := c.held
	c.held = nil
	_, err := c.write(*held)
	*held = (*held)[:0]
	joinBuffers.Put(held)
	if err != nil {
		c.Close()
	}
	return err
}
