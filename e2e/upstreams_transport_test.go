package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestUpstreamsAreVerifiedByCAFileAndGetClientCertificates(t *testing.T) {
	t.Parallel()
	secure, mutual := upstream.StartTLS(t), upstream.StartMutualTLS(t)
	for _, up := range []*upstream.Server{secure, mutual} {
		up.Push("app", "1", upstream.Image{Seed: "app"}.Build())
		up.AddChart("stable", bareChart("web", "1.0.0"))
	}
	certFile, keyFile := mutual.ClientCertFiles()
	a := New(t, "images: [ca.example/app:1, unchecked.example/app:1, untrusted.example/app:1, mutual.example/app:1, stranger.example/app:1]",
		chartEntries("https://ca.example/stable web", "https://mutual.example/stable web"), fmt.Sprintf(`
upstreams:
  ca.example: {url: %[1]q, caFile: %[2]q}
  unchecked.example: {url: %[1]q, insecureSkipVerify: true}
  untrusted.example: {url: %[1]q}
  mutual.example: {url: %[3]q, caFile: %[4]q, certFile: %[5]q, keyFile: %[6]q}
  stranger.example: {url: %[3]q, caFile: %[4]q}`, secure.URL(), secure.CAFile(), mutual.URL(), mutual.CAFile(), certFile, keyFile))
	reportHas(t, syncAndReport(t, a, 1), problemParts{
		"image untrusted.example/app:1": {"not trusted", "set caFile for untrusted.example"},
		"image stranger.example/app:1":  {"set certFile and keyFile for stranger.example"},
	}, nil)
}

// startForwardProxy leads all plain requests to one server, and all tunnels to another.
func startForwardProxy(t *testing.T, password string, plain, secure *upstream.Server) *httptest.Server {
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = plain.Host() }}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+robotLogin(password):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			forward.ServeHTTP(w, r)
		default:
			if err := tunnelTo(secure.Host(), w); err != nil {
				t.Error(err)
			}
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy
}

func tunnelTo(host string, w http.ResponseWriter) error {
	server, err := net.Dial("tcp", host)
	if err != nil {
		return err
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	// A tunnel ends when either side breaks off.
	go func() { _, _ = io.Copy(client, io.MultiReader(strings.NewReader("HTTP/1.1 200 OK\r\n\r\n"), server)) }()
	_, _ = io.Copy(server, client)
	return nil
}

func TestUpstreamsAreReachedThroughTheProxyVariables(t *testing.T) {
	t.Parallel()
	plain, secure := upstream.Start(t), upstream.StartTLS(t)
	plain.AddChart("stable", bareChart("web", "1.0.0"))
	secure.Push("app", "1", upstream.Image{Seed: "app"}.Build())
	proxy := startForwardProxy(t, "s3cret-right", plain, secure).Listener.Addr().String()
	a := New(t, "images: [registry.example/app:1]", chartEntries("http://charts.example/stable web"),
		"upstreams: {registry.example: {insecureSkipVerify: true}}")
	useProxy := func(password string) {
		a.Env = []string{"HTTP_PROXY=http://robot:" + password + "@" + proxy, "HTTPS_PROXY=http://robot:" + password + "@" + proxy}
	}

	useProxy("s3cret-wrong")
	report := syncAndReport(t, a, 1)
	reportHas(t, report, problemParts{"chart web": {"407", "HTTP_PROXY"}, "image registry.example/app:1": {"407", "HTTPS_PROXY"}}, nil)
	Lacks(t, fmt.Sprint(report), "s3cret")

	useProxy("s3cret-right")
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
}

// busyOnce answers one request with status and a Retry-After, and fails the test if the next is early.
func busyOnce(t *testing.T, up *upstream.Server, pattern string, status int) {
	var refused atomic.Pointer[time.Time]
	up.Script(pattern, 1, func(next http.Handler) http.Handler {
		refused.Store(new(time.Now()))
		return upstream.Status(status, "Retry-After: 1")(next)
	})
	up.Script(pattern, 1, upstream.Do(func() {
		if waited := time.Since(*refused.Load()); waited < time.Second {
			t.Errorf("%s was asked for again after %s, though the upstream asked for 1s", pattern, waited)
		}
	}))
}

func TestASyncRidesOutBusyAndBrokenAnswers(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("", "")
	up.AddChart("stable", bareChart("web", "1.0.0"))
	busyOnce(t, up, "GET /stable/index.yaml", http.StatusServiceUnavailable)
	up.Script("GET /stable/web-1.0.0.tgz", 1, upstream.Cut(50))

	up.Push("busy", "1", upstream.Image{Seed: "busy"}.Build())
	busyOnce(t, up, "GET /v2/busy/manifests/1", http.StatusTooManyRequests)
	up.Script("GET /v2/busy/blobs/*", 1, upstream.Status(http.StatusBadGateway))
	up.Script("GET /v2/busy/blobs/*", 1, upstream.Drop())
	up.Script("/v2/limited/app/manifests/1", upstream.Always, upstream.Status(http.StatusTooManyRequests, "Retry-After: 21600"))

	layer := up.Push("cut", "1", upstream.Image{Seed: "cut", LayerSize: 100_000}.Build()).Layers[0]
	layerPath := "GET /v2/cut/blobs/" + layer.Digest().String()
	up.Script(layerPath, 1, upstream.Cut(20_000))
	up.Script(layerPath, 1, func(next http.Handler) http.Handler {
		up.ExpireTokens()
		return upstream.Cut(20_000)(next)
	})
	up.Script(layerPath, 1, upstream.Cut(20_000))

	a := New(t, standIns(up), chartEntries("https://charts.example/stable web"), "images: [registry.example/busy:1, registry.example/cut:1, docker.io/limited/app:1]")
	reportHas(t, syncAndReport(t, a, 1), problemParts{"image docker.io/limited/app:1": {"429", "a wait of 6h", "set credentials"}}, nil)

	var starts []string
	for _, r := range up.Matching(layerPath) {
		start, _, _ := strings.Cut(r.Header.Get("Range"), "-")
		starts = append(starts, fmt.Sprint(start, ":", r.Status))
	}
	if got, want := strings.Join(starts, " "), ":200 bytes=20000:206 bytes=40000:401 bytes=40000:206 bytes=60000:206"; got != want {
		t.Errorf("the layer's requests were %q, want %q", got, want)
	}
}

func TestASyncKeepsToItsBoundOnDownloadsFromOneHost(t *testing.T) {
	t.Parallel()
	const bound, blobsOfAnImage = 32, 8
	up, gate := upstream.Start(t), upstream.NewGate()
	for major := range 2 * bound / blobsOfAnImage {
		tag := fmt.Sprintf("%d.0.0", major)
		up.Push("app", tag, upstream.Image{Seed: tag, Layers: blobsOfAnImage - 1}.Build())
	}
	var open atomic.Int32
	up.Script("GET /v2/app/blobs/*", upstream.Always, func(next http.Handler) http.Handler {
		if open.Add(1) > bound {
			t.Errorf("more than %d downloads are open", bound)
		}
		return gate.Hold()(upstream.Do(func() { open.Add(-1) })(next))
	})
	process := New(t, standIns(up), `images: [{repo: registry.example/app, versions: "*"}]`).Background("sync")
	gate.Wait(t, bound)
	gate.Release()
	if code := process.Wait(); code != 0 {
		t.Errorf("the sync ended with code %d", code)
	}
}

func TestTagListsArePagedToTheEnd(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.SetPageSize(2)
	for minor := range 7 {
		version := fmt.Sprintf("1.%d.0", minor)
		up.Push("app", version, upstream.Image{Seed: version}.Build())
		up.PushChart("charts", bareChart("web", version))
	}
	report := syncAndReport(t, New(t, standIns(up), chartEntries("oci://registry.example/charts web"),
		`images: [{repo: registry.example/app, versions: "*", latest: 1}]`), 0)
	if got := report.Images[0].Image + " " + report.Charts[0].Version; got != "registry.example/app:1.6.0 1.6.0" {
		t.Errorf("the sync took %s, not what is on the last page", got)
	}
}
