package listen

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// Connect accepts a CONNECT, but dials nothing. The connection goes to the same server
// again, which so answers what the client takes for the far end of a tunnel, with or
// without TLS. If it returns an error, it has written nothing to w.
func Connect(w http.ResponseWriter, r *http.Request, cert *tls.Certificate) error {
	l, ok := r.Context().Value(listenerKey{}).(*listener)
	if !ok || Connected(r) != nil {
		return errors.New("this connection has had its CONNECT")
	}
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return errors.New("CONNECT needs HTTP/1.1")
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // it is all there
	conn := &proxiedConn{Conn: raw, unread: bytes.Clone(early), header: r.Header}
	l.admit(conn, func(ctx context.Context) net.Conn { return l.detectProxiedProtocol(ctx, conn, cert) })
	return nil
}

// detectProxiedProtocol is [listener.detectProtocol] after a CONNECT. The port's own protocols no longer count.
func (l *listener) detectProxiedProtocol(ctx context.Context, conn *proxiedConn, cert *tls.Certificate) net.Conn {
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return nil
	}
	first, err := conn.peek()
	switch {
	case err != nil:
		return nil
	case first != tlsHandshakeRecord:
		return conn
	}
	config := l.tlsConfig.Clone()
	config.GetConfigForClient = nil
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return cert, nil }
	return l.handshake(ctx, tls.Server(conn, config))
}

// proxiedConn is a connection after its CONNECT.
type proxiedConn struct {
	net.Conn
	unread []byte
	header http.Header
}

func (c *proxiedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// peek waits for the first byte, and leaves it to be read.
func (c *proxiedConn) peek() (byte, error) {
	first := make([]byte, 1)
	_, err := io.ReadFull(c, first)
	c.unread = append(first, c.unread...)
	return first[0], err
}

// RefuseConnect answers a CONNECT with a reason of one line. That is also the text of the
// status, which is all that Go's clients show.
func RefuseConnect(w http.ResponseWriter, status int, reason string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, reason, status)
		return
	}
	defer conn.Close()
	refuse(conn, fmt.Sprint(status, " ", reason), reason)
}
