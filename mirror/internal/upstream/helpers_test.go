package upstream_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

const (
	host     = "up.test"
	manifest = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json","config":{},"layers":[]}`
	password = "s3cret/pass+word"
)

var (
	anonymous  = upstream.Via{Access: upstream.Anonymous}
	configured = upstream.Via{Access: upstream.Configured}
	withLogins = upstream.Via{Access: upstream.WithLogins}

	robot = config.Credentials{Username: "robot", Password: config.Secret{Value: password}}
)

// TestMain keeps the user's own logins, plugins and proxies out of every test.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if upper := strings.ToUpper(name); strings.HasSuffix(upper, "_PROXY") || strings.HasPrefix(name, "HELM_") || strings.HasPrefix(name, "XDG_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("HOME", home)
	os.Setenv("DOCKER_CONFIG", home)
	m.Run()
}

// server is a loopback upstream that records what it is asked.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []*http.Request
}

func unstarted(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen = append(s.seen, r.Clone(context.Background()))
		s.mu.Unlock()
		handler(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := unstarted(t, handler)
	s.Start()
	return s
}

func serveTLS(t *testing.T, handler http.HandlerFunc) *server {
	s := unstarted(t, handler)
	s.StartTLS()
	return s
}

func (s *server) host() string { return s.Listener.Addr().String() }

func (s *server) port() string { return s.host()[strings.LastIndex(s.host(), ":"):] }

func (s *server) each(describe func(*http.Request) string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []string
	for _, r := range s.seen {
		all = append(all, describe(r))
	}
	return all
}

func (s *server) requests() []string {
	return s.each(func(r *http.Request) string { return r.Method + " " + r.RequestURI })
}

func (s *server) headers(name string) []string {
	return s.each(func(r *http.Request) string { return r.Header.Get(name) })
}

func (s *server) caFile(t *testing.T) string {
	return tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
}

// script answers with each handler in turn, and with the last from then on.
func script(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		handler(w, r)
	}
}

// reply answers with a status, a body, and pairs of header names and values.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func ok(body string, headers ...string) http.HandlerFunc {
	return reply(http.StatusOK, body, headers...)
}

func redirectTo(location string) http.HandlerFunc {
	return reply(http.StatusTemporaryRedirect, "", "Location", location)
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func serveManifest(w http.ResponseWriter, r *http.Request) {
	ok(manifest, "Content-Type", ocispec.MediaTypeImageManifest, "Docker-Content-Digest", digest.FromString(manifest).String())(w, r)
}

func newPool(t *testing.T, options upstream.Options) *upstream.Pool {
	options.RetryDelay = cmp.Or(options.RetryDelay, time.Millisecond)
	options.Resolver = cmp.Or(options.Resolver, resolver(nil))
	pool := upstream.New(options)
	t.Cleanup(pool.Close)
	return pool
}

// standingIn returns options by which s stands in for host.
func standingIn(s *server, credentials config.Credentials) upstream.Options {
	return upstream.Options{Upstreams: map[string]config.Upstream{host: {URL: parse(s.URL), Credentials: credentials}}}
}

func poolFor(t *testing.T, s *server) *upstream.Pool {
	return newPool(t, standingIn(s, config.Credentials{}))
}

func repositoryOn(t *testing.T, s *server) *upstream.Repository {
	return poolFor(t, s).Repository(host, "app", anonymous)
}

func listing(hosts ...string) func(string) bool {
	return func(host string) bool { return slices.Contains(hosts, host) }
}

// resolver answers from memory: the given names have those addresses, and no other exists.
func resolver(addresses map[string]string) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerQuery(server, addresses)
		return client, nil
	}}
}

func answerQuery(conn net.Conn, addresses map[string]string) {
	defer conn.Close()
	packet := make([]byte, 1024)
	var m dnsmessage.Message
	if n, err := conn.Read(packet); err != nil || m.Unpack(packet[2:n]) != nil {
		return
	}
	question := m.Questions[0]
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	if address, ok := addresses[strings.TrimSuffix(question.Name.String(), ".")]; !ok {
		m.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
			Body:   &dnsmessage.AResource{A: netip.MustParseAddr(address).As4()},
		}}
	}
	packet, _ = m.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
}

func parse(rawURL string) *url.URL {
	u, err := url.Parse(rawURL)
	if err != nil {
		panic(err)
	}
	return u
}

func fetch(t *testing.T, pool *upstream.Pool, req upstream.Request) (string, error) {
	resp, err := pool.Get(t.Context(), req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	return string(content), err
}

func get(t *testing.T, pool *upstream.Pool, rawURL string, via upstream.Via) (string, error) {
	return fetch(t, pool, upstream.Request{URL: parse(rawURL), Via: via})
}

// openBlob opens a blob whose size is not known beforehand.
func openBlob(ctx context.Context, repo *upstream.Repository, d digest.Digest) (body io.ReadCloser, size int64, err error) {
	response, err := repo.OpenBlob(ctx, upstream.BlobRequest{Digest: d, Size: -1})
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.Size, nil
}

func readBlob(t *testing.T, repo *upstream.Repository, content string) (string, error) {
	body, _, err := openBlob(t.Context(), repo, digest.FromString(content))
	if err != nil {
		return "", err
	}
	defer body.Close()
	got, err := io.ReadAll(body)
	return string(got), err
}

func pull(t *testing.T, repo *upstream.Repository) (string, error) {
	_, content, err := repo.Manifest(t.Context(), "v1")
	return string(content), err
}

// wants returns a check that a call succeeded with the given content.
func wants(t *testing.T, want string) func(string, error) {
	return func(got string, err error) {
		t.Helper()
		if err != nil || got != want {
			t.Fatalf("got %.60q (%d bytes), %v; want %.60q (%d bytes)", got, len(got), err, want, len(want))
		}
	}
}

// fails returns a check that a call failed with one clean line, which holds the given
// parts and belongs to exactly the given classes, as classes writes them.
func fails(t *testing.T, class string, parts ...string) func(string, error) {
	return func(_ string, err error) {
		t.Helper()
		if err == nil {
			t.Fatal("got no error")
		}
		if got := classes(err); got != class {
			t.Errorf("error is %q, want %q: %v", got, class, err)
		}
		for _, part := range parts {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("error lacks %q: %v", part, err)
			}
		}
		if strings.ContainsFunc(err.Error(), unicode.IsControl) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("error holds a secret or a control character: %q", err)
		}
	}
}

func classes(err error) string {
	var all []string
	for name, is := range map[string]bool{
		"denied":      errors.Is(err, upstream.ErrDenied),
		"gone":        upstream.Gone(err),
		"notfound":    errors.Is(err, upstream.ErrNotFound),
		"temporary":   upstream.Temporary(err),
		"unsupported": errors.Is(err, upstream.ErrUnsupported),
	} {
		if is {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func count(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

func tempFile(t *testing.T, content string) string {
	return write(t, filepath.Join(t.TempDir(), "file"), content)
}

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, content)
	w.Close()
	return b.String()
}

func basic(username, password string) string {
	r := http.Request{Header: http.Header{}}
	r.SetBasicAuth(username, password)
	return r.Header.Get("Authorization")
}

// guarded passes on only the requests that bear the Authorization that is wanted just then.
func guarded(want func() string, refusal, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != want() {
			refusal(w, r)
			return
		}
		next(w, r)
	}
}

func always(value string) func() string { return func() string { return value } }

func askBasic(w http.ResponseWriter, r *http.Request) {
	reply(http.StatusUnauthorized, "", "WWW-Authenticate", `Basic realm="x"`)(w, r)
}

func askBearer(realm string) http.HandlerFunc {
	return reply(http.StatusUnauthorized, "", "WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="reg"`, realm))
}

func contains(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }
