package listen

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
)

// tlsHandshakeRecord starts every TLS connection and no HTTP request:
// https://www.rfc-editor.org/rfc/rfc8446#section-5.1
const tlsHandshakeRecord = 0x16

// lingerTimeout is the time that a refused client has to read the refusal.
const lingerTimeout = time.Second

const handshakeHint = "the client needs to trust the CA from /ca.crt, or to use plain HTTP (--plain-http for Helm); " +
	"under an upstream's name, it needs today's /transparent-ca.crt"

const badRequest = "400 Bad Request"

// detectProtocol returns the connection to serve, or nil if there is nothing to serve.
func (l *listener) detectProtocol(ctx context.Context, raw net.Conn) net.Conn {
	socket, ok := raw.(*net.TCPConn)
	if !ok {
		l.stop(fmt.Errorf("listener on %s yields %T, which is no TCP socket", l.Addr(), raw))
		return nil
	}
	conn := watch(socket, l.timeouts.stall)
	first, err := peek(conn)
	if err != nil {
		// Health probes and browsers connect and say nothing, so this is not logged.
		return nil
	}
	switch isTLS := first == tlsHandshakeRecord; {
	case isTLS && l.accept == HTTPOnly:
		// Go clients see "HTTP/" where a TLS record should be, and fall back on that.
		refuse(conn, badRequest, "This port speaks only plain HTTP; use http:// in the address.")
	case !isTLS && l.accept == HTTPSOnly:
		refuse(conn, badRequest, "This port speaks only HTTPS; use https:// in the address, and no --plain-http.")
	case isTLS:
		return l.handshake(ctx, tls.Server(conn, l.tlsConfig))
	default:
		return conn
	}
	return nil
}

// peek waits for the first byte and leaves it in the socket.
func peek(conn syscall.Conn) (byte, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var (
		first   [1]byte
		n       int
		recvErr error
	)
	err = raw.Read(func(fd uintptr) (done bool) {
		for {
			n, _, recvErr = syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
			if !errors.Is(recvErr, syscall.EINTR) {
				return !errors.Is(recvErr, syscall.EAGAIN)
			}
		}
	})
	if n < 1 {
		return 0, cmp.Or(err, recvErr, io.EOF)
	}
	return first[0], nil
}

func (l *listener) handshake(ctx context.Context, conn *tls.Conn) net.Conn {
	err := conn.HandshakeContext(ctx)
	if err == nil {
		return conn
	}
	if l.ctx.Err() != nil {
		return nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("the client did not finish within %s", l.timeouts.handshake)
	}
	l.handshakeLog.warn("TLS handshake failed", "client", conn.RemoteAddr().String(), "name", conn.ConnectionState().ServerName, "error", err, "hint", handshakeHint)
	return nil
}

// refuse answers with status and then drains the connection, since closing a socket with
// unread bytes resets it and the client may lose the answer. Errors here mean only
// that the client has left.
func refuse(conn net.Conn, status, reason string) {
	_ = conn.SetDeadline(time.Now().Add(lingerTimeout))
	fmt.Fprintf(conn, "HTTP/1.1 %s\r\n"+
		"Content-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, len(reason)+1, reason)
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	_, _ = io.Copy(io.Discard, conn)
}
