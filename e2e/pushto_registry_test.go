package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// siteRegistry is a registry behind a proxy that notes each write, and can answer in its place.
type siteRegistry struct {
	Host string

	t      *testing.T
	mu     sync.Mutex
	writes []string
	refuse func(http.ResponseWriter, *http.Request) bool
}

func startSiteRegistry(t *testing.T) *siteRegistry {
	return inFrontOf(t, StartRegistry(t, t.TempDir()).Host)
}

func inFrontOf(t *testing.T, host string) *siteRegistry {
	s := &siteRegistry{t: t}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	proxy.ModifyResponse = func(r *http.Response) error {
		if method := r.Request.Method; method != http.MethodGet && method != http.MethodHead && r.StatusCode < http.StatusBadRequest {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.writes = append(s.writes, method+" "+r.Request.URL.RequestURI())
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			t.Errorf("a push sent DELETE %s", r.URL)
		}
		s.mu.Lock()
		refuse := s.refuse
		s.mu.Unlock()
		if refuse == nil || !refuse(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.Host = server.Listener.Addr().String()
	return s
}

func (s *siteRegistry) mirror() string { return "oci://" + s.Host + "/mirror" }

func (s *siteRegistry) push(flags ...string) []string {
	return append([]string{"push", s.mirror(), "--plain-http"}, flags...)
}

func (s *siteRegistry) intercept(refuse func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuse = refuse
}

// takeWrites returns those that it has accepted since the last call, in order.
func (s *siteRegistry) takeWrites() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes := s.writes
	s.writes = nil
	return writes
}

func (s *siteRegistry) expectNoWrites(when string) {
	s.t.Helper()
	if writes := s.takeWrites(); len(writes) > 0 {
		s.t.Errorf("%s, it was sent %q", when, writes)
	}
}

// get returns what is at a path under /v2/mirror/, or "".
func (s *siteRegistry) get(path string) string {
	s.t.Helper()
	const accept = "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " + upstream.DockerManifest + ", " + upstream.DockerManifestList
	response, err := Send(http.DefaultClient, http.MethodGet, "http://"+s.Host+"/v2/mirror/"+path, "", accept)
	if err != nil {
		s.t.Fatal(err)
	}
	if response.Status != http.StatusOK {
		return ""
	}
	return response.Body
}

// expect checks that it serves an artifact, with every byte of its parts.
func (s *siteRegistry) expect(repo, reference string, a upstream.Artifact) {
	s.t.Helper()
	if got := s.get(repo + "/manifests/" + reference); got != string(a.Bytes()) {
		s.t.Errorf("%s:%s is %q, want %s", repo, reference, got, a.Bytes())
	}
	for _, blob := range a.Blobs() {
		if s.get(repo+"/blobs/"+blob.Digest().String()) != string(blob.Bytes()) {
			s.t.Errorf("%s lacks the blob %s", repo, blob.Digest())
		}
	}
}

// put stores an artifact there, as someone at the site would.
func (s *siteRegistry) put(repo, reference string, a upstream.Artifact) upstream.Artifact {
	s.t.Helper()
	send := func(method, url, body, contentType string) Response {
		response, err := Send(http.DefaultClient, method, url, body, "Content-Type: "+contentType)
		if err != nil || response.Status >= http.StatusBadRequest {
			s.t.Fatalf("%s %s: %v, %+v", method, url, err, response)
		}
		return response
	}
	base := "http://" + s.Host + "/v2/mirror/" + repo
	for _, blob := range a.Blobs() {
		session := send(http.MethodPost, base+"/blobs/uploads/", "", "application/octet-stream").Header.Get("Location")
		send(http.MethodPut, session+"&digest="+blob.Digest().String(), string(blob.Bytes()), "application/octet-stream")
	}
	send(http.MethodPut, base+"/manifests/"+reference, string(a.Bytes()), a.Descriptor().MediaType)
	s.takeWrites()
	return a
}

// inOrder checks that writes has one with each of parts, and that the first of each come in this order.
func inOrder(t *testing.T, writes []string, parts ...string) {
	t.Helper()
	last := -1
	for _, part := range parts {
		i := slices.IndexFunc(writes, func(write string) bool { return strings.Contains(write, part) })
		if i <= last {
			t.Errorf("%s is missing or too early in %q", part, writes)
		}
		last = i
	}
}

// pushed is the part of a push's JSON that tests look at.
type pushed struct {
	Report
	SentBytes                 int64
	Moved, Rewritten, Trimmed []struct{ Name, From, To string }
}

func pushAndReport(t *testing.T, c *Client, code int, args []string) pushed {
	t.Helper()
	return Decode[pushed](t, c.Exit(code, append(args, "--json")).Stdout)
}

// signedBy has a layer for each signature, as cosign's .sig tags do.
func signedBy(subject upstream.Artifact, signatures ...string) upstream.Artifact {
	var layers []upstream.Blob
	for _, signature := range signatures {
		layers = append(layers, upstream.NewBlob("application/vnd.dev.cosign.simplesigning.v1+json", []byte(subject.Digest().String()+signature)))
	}
	return upstream.Manifest{Config: upstream.NewBlob("application/vnd.oci.image.config.v1+json", []byte(`{"os":""}`)), Layers: layers}.Build()
}
