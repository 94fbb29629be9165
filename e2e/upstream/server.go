package upstream

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// Server is a chart repository, a Git server and a read-only registry on one loopback port.
// It stops when its test ends.
type Server struct {
	t      testing.TB
	host   string
	pki    *pki // nil for plain HTTP
	client *http.Client

	lifecycle sync.Mutex
	stop      func() // nil while stopped

	mu       sync.Mutex
	classic  classic
	registry registry
	git      map[string]*GitRepository
	auth     auth
	script   []*step
	traffic  traffic
}

// Start starts a server that speaks plain HTTP.
func Start(t testing.TB) *Server {
	t.Helper()
	return start(t, nil)
}

// StartTLS starts a server that speaks HTTP/1.1 and HTTP/2 over TLS, with a CA
// of its own. Its certificate is good for 127.0.0.1 and localhost.
func StartTLS(t testing.TB) *Server {
	t.Helper()
	return start(t, newPKI(t, tls.NoClientCert))
}

// StartMutualTLS is StartTLS for a server that requires the certificate in
// [Server.ClientCertFiles].
func StartMutualTLS(t testing.TB) *Server {
	t.Helper()
	return start(t, newPKI(t, tls.RequireAndVerifyClientCert))
}

func start(t testing.TB, pki *pki) *Server {
	t.Helper()
	transport := &http.Transport{ForceAttemptHTTP2: true}
	if pki != nil {
		transport.TLSClientConfig = pki.client
	}
	listener := listen(t, "127.0.0.1:0")
	s := &Server{
		t:        t,
		host:     listener.Addr().String(),
		pki:      pki,
		client:   &http.Client{Transport: transport},
		classic:  classic{files: map[string]Blob{}, indexes: map[string][]Entry{}},
		registry: registry{repos: map[string]*repository{}, pageSize: maxPageSize},
		git:      map[string]*GitRepository{},
		auth:     auth{tokens: map[string][]string{}},
	}
	reservePort(t, listener)
	s.serve(listener)
	t.Cleanup(s.Stop)
	return s
}

func listen(t testing.TB, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// reservePort keeps one connection to the listener open until the test ends.
// The kernel then gives the port to no other test while the server is stopped.
func reservePort(t testing.TB, listener net.Listener) {
	t.Helper()
	dial := func() (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) }
	for _, open := range []func() (net.Conn, error){dial, listener.Accept} {
		conn, err := open()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
	}
}

// Host returns the server's address, such as "127.0.0.1:40123".
func (s *Server) Host() string { return s.host }

// URL returns the server's scheme and address, with no trailing slash.
func (s *Server) URL() string { return s.scheme() + "://" + s.host }

func (s *Server) scheme() string {
	if s.pki != nil {
		return "https"
	}
	return "http"
}

// Client returns a client that trusts the server and has its client certificate.
func (s *Server) Client() *http.Client { return s.client }

// Stop cuts the open connections and refuses new ones. It does nothing to a
// server that is stopped.
func (s *Server) Stop() {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
	s.client.CloseIdleConnections()
}

// Restart stops the server if it runs, and serves again on the same port. The
// content, credentials, script and observations stay.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.serve(listen(s.t, s.host))
}

func (s *Server) serve(listener net.Listener) {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:     s.observed(s.authenticated(s.scripted(http.HandlerFunc(s.route)))),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: withConnection,
		ConnState:   s.observeConnection,
	}
	var serving sync.WaitGroup
	if s.pki == nil {
		serving.Go(func() { _ = server.Serve(listener) })
	} else {
		server.TLSConfig = s.pki.server.Clone()
		server.ErrorLog = log.New(io.Discard, "", 0) // tests fail handshakes on purpose
		serving.Go(func() { _ = server.ServeTLS(listener, "", "") })
	}
	s.stop = func() {
		server.Close()
		cancel()
		serving.Wait()
	}
}

// route looks the answer up under the lock and sends it outside, so that a held
// response holds up nothing else.
func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	s.lookUp(r).ServeHTTP(w, r)
}

func (s *Server) lookUp(r *http.Request) http.Handler {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.URL.Path == tokenPath:
		return s.auth.issueToken(r)
	case isGitPath(r.URL.Path):
		return s.lookUpGit(r.URL.Path)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return refusal(http.StatusMethodNotAllowed, "UNSUPPORTED", "this upstream is read-only")
	case isRegistryPath(r.URL.Path):
		return s.registry.lookUp(r.URL)
	default:
		return s.classic.lookUp(r.URL.Path)
	}
}

func isRegistryPath(path string) bool { return strings.HasPrefix(path, "/v2/") }
