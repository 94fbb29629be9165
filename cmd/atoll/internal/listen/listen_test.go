package listen

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// lines is a log's output, one record at a time.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func newLog() (*slog.Logger, lines) {
	logged := make(lines, 100)
	return slog.New(slog.NewTextHandler(logged, nil)), logged
}

type port struct {
	*listener
	logged lines
	client *http.Client // trusts the port's certificate
}

func loopback(t *testing.T) net.Listener {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return inner
}

func open(t *testing.T, inner net.Listener, accept Protocols, handshake time.Duration) port {
	return openImpatient(t, inner, accept, handshake, time.Hour)
}

func openImpatient(t *testing.T, inner net.Listener, accept Protocols, handshake, stall time.Duration) port {
	// This server is only a source of a certificate, and of a client that trusts it.
	donor := httptest.NewUnstartedServer(nil)
	donor.EnableHTTP2 = true
	donor.StartTLS()
	t.Cleanup(donor.Close)
	log, logged := newLog()
	l := start(inner, accept, &tls.Config{Certificates: donor.TLS.Certificates}, log, timeouts{handshake: handshake, stall: stall})
	t.Cleanup(func() { l.Close() })
	return port{l, logged, donor.Client()}
}

func (p port) serve(t *testing.T) port {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s tls=%t", r.Proto, r.TLS != nil)
	})}
	go func() { _ = server.Serve(p) }()
	t.Cleanup(func() { server.Close() })
	return p
}

// post returns the status and body, or the error.
func (p port) post(scheme, body string) string {
	response, err := p.client.Post(scheme+"://"+p.Addr().String(), "text/plain", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func (p port) dial(t *testing.T, handshake string) net.Conn {
	conn, err := net.Dial("tcp", p.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, handshake); err != nil {
		t.Fatal(err)
	}
	return conn
}

func wantClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v, want a closed connection", err)
	}
}

func wantIn(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

const (
	plainOK       = "200 HTTP/1.1 tls=false"
	tlsOK         = "200 HTTP/2.0 tls=true"
	halfHandshake = "\x16\x03\x01"
)

func TestAPortServesWhatItAcceptsAndExplainsTheRest(t *testing.T) {
	for _, c := range []struct {
		accept      Protocols
		http, https string
	}{
		{Both, plainOK, tlsOK},
		{HTTPOnly, plainOK, "server gave HTTP response to HTTPS client"},
		{HTTPSOnly, "400 This port speaks only HTTPS; use https://", tlsOK},
	} {
		p := open(t, loopback(t), c.accept, time.Hour).serve(t)
		wantIn(t, p.post("http", strings.Repeat("x", 100<<10)), c.http)
		wantIn(t, p.post("https", ""), c.https)
	}
}

func TestStalledClientsHoldUpNobody(t *testing.T) {
	p := open(t, loopback(t), Both, time.Hour).serve(t)
	for range 20 {
		p.dial(t, "")
		p.dial(t, halfHandshake)
	}
	wantIn(t, p.post("http", ""), plainOK)
	wantIn(t, p.post("https", ""), tlsOK)
}

func TestStalledClientsAreClosedInTime(t *testing.T) {
	p := open(t, loopback(t), Both, 200*time.Millisecond)
	silent, stalled := p.dial(t, ""), p.dial(t, halfHandshake)
	wantClosed(t, silent)
	wantClosed(t, stalled)
	wantIn(t, <-p.logged, "did not finish within 200ms")
}

func TestAPlainConnectionKeepsSendfileAndOutlivesTheListener(t *testing.T) {
	p := open(t, loopback(t), Both, time.Hour)
	client := p.dial(t, "GET")
	conn, err := p.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, ok := conn.(interface {
		io.ReaderFrom
		CloseWrite() error
	}); !ok {
		t.Errorf("got a %T, which loses sendfile and CloseWrite", conn)
	}
	p.Close()
	client.Close()
	if got, err := io.ReadAll(conn); string(got) != "GET" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

// scripted returns errors before its connections, and signals each of those.
type scripted struct {
	net.Listener
	errs     []error
	accepted chan struct{}
}

func (s *scripted) Accept() (net.Conn, error) {
	if len(s.errs) > 0 {
		err := s.errs[0]
		s.errs = s.errs[1:]
		return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept", err)}
	}
	conn, err := s.Listener.Accept()
	if err == nil && s.accepted != nil {
		s.accepted <- struct{}{}
	}
	return conn, err
}

// Close waits for the listener's goroutines, so a leak shows as a hang.
func TestCloseEndsEveryPendingConnection(t *testing.T) {
	inner := &scripted{Listener: loopback(t), accepted: make(chan struct{})}
	p := open(t, inner, Both, time.Hour)
	var pending []net.Conn
	for _, handshake := range []string{"", halfHandshake, "GET"} {
		pending = append(pending, p.dial(t, handshake))
		<-inner.accepted
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	for _, conn := range pending {
		wantClosed(t, conn)
	}
	if _, err := p.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept returned %v", err)
	}
	if len(p.logged) > 0 {
		t.Errorf("logged %s", <-p.logged)
	}
}

func TestATemporaryAcceptErrorIsOutlasted(t *testing.T) {
	p := open(t, &scripted{Listener: loopback(t), errs: []error{syscall.EMFILE, syscall.ENOBUFS}}, Both, time.Hour).serve(t)
	wantIn(t, p.post("http", ""), plainOK)
	wantIn(t, <-p.logged, "too many open files")
}

func TestALastingAcceptErrorReachesTheServer(t *testing.T) {
	log, _ := newLog()
	l := New(&scripted{Listener: loopback(t), errs: []error{syscall.EBADF}}, HTTPOnly, nil, log)
	defer l.Close()
	if _, err := l.Accept(); !errors.Is(err, syscall.EBADF) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedHandshakeIsLoggedWithTheRemedy(t *testing.T) {
	p := open(t, loopback(t), Both, time.Hour).serve(t)
	p.client = &http.Client{Transport: &http.Transport{}}
	wantIn(t, p.post("https", ""), "failed to verify certificate")
	wantIn(t, <-p.logged, "level=WARN", "TLS handshake failed", "client=127.0.0.1:", "/ca.crt", "--plain-http")
}

func TestRepeatedWarningsAreCountedNotLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, logged := newLog()
		quiet := &limitedLog{log: log}
		for range 5 {
			quiet.warn("first")
		}
		time.Sleep(logInterval)
		quiet.warn("second")
		if len(logged) != 2 {
			t.Fatalf("logged %d records, want 2", len(logged))
		}
		wantIn(t, <-logged, "msg=first\n")
		wantIn(t, <-logged, "msg=second suppressed=4\n")
	})
}
