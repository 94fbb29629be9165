package pullthrough_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry"
)

const openFolder = "onDemand: [up.example/open]\n"

// fileServer is a site behind its HTTP routes.
type fileServer struct {
	*mirrortest.Site
	cache *pullthrough.Cache
	url   string
	t     *testing.T
}

func serve(t *testing.T, settings string, held pullthrough.Held) *fileServer {
	site := mirrortest.New(t, settings)
	cache := pullthrough.New(t.Context(), site.Upstreams(), held)
	t.Cleanup(cache.Wait)
	server := httptest.NewServer(registry.NewHandler(site.Store(), site.Config(), registry.Options{Archives: site.Mirror, Upstream: cache}))
	t.Cleanup(server.Close)
	return &fileServer{Site: site, cache: cache, url: server.URL, t: t}
}

// answer has as much of a body as came.
type answer struct {
	*http.Response
	body   []byte
	broken error
}

func (s *fileServer) begin(method, path string, body []byte, headers ...string) answer {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(body))
	must(s.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return answer{Response: response}
}

func read(a answer) answer {
	a.body, a.broken = io.ReadAll(a.Body)
	return a
}

func (s *fileServer) get(path string, headers ...string) answer {
	s.t.Helper()
	return read(s.begin(http.MethodGet, path, nil, headers...))
}

func (s *fileServer) expect(path string, status int, content []byte, headers ...string) answer {
	s.t.Helper()
	a := s.get(path, headers...)
	if a.StatusCode != status || a.broken != nil || !bytes.Equal(a.body, content) {
		s.t.Errorf("%s %q gives %d with %d bytes (%v), want %d with %d: %.200q", path, headers, a.StatusCode, len(a.body), a.broken, status, len(content), a.body)
	}
	return a
}

func (s *fileServer) expectRefusal(path string, status int, text string) {
	s.t.Helper()
	if a := s.get(path); a.StatusCode != status || !bytes.Contains(a.body, []byte(text)) {
		s.t.Errorf("%s gives %d, want %d with %q: %.300q", path, a.StatusCode, status, text, a.body)
	}
}

func (s *fileServer) name(path string) naming.File {
	name, err := naming.ParseFile("https://up.example" + path)
	must(s.t, err)
	return name
}

// sync stores a file of the upstream as a sync does.
func (s *fileServer) sync(path string, content []byte) {
	s.t.Helper()
	s.Up.SetFile(s.name(path).Path(), content)
	session := s.Upstreams().Session(mirror.Fetch)
	file, err := session.FetchFile(s.t.Context(), mirror.FileRequest{Name: s.name(path)})
	must(s.t, err)
	must(s.t, session.CommitFile(s.t.Context(), file), session.Close(s.t.Context()))
}

// spoil puts other bytes in place of stored ones.
func (s *fileServer) spoil(content, other []byte) {
	hex := digest.FromBytes(content).Encoded()
	must(s.t, os.WriteFile(filepath.Join(s.Dir, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data"), other, 0o600))
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 16)}).Read(content) // it cannot fail
	return content
}
