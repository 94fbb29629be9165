package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// headStart is how much of a layer the upstream sends before it waits at a gate.
const headStart = 1000

// streamer is a client that reads a blob bit by bit, over one version of HTTP.
type streamer struct {
	t      *testing.T
	client *http.Client
	base   string
	major  int
}

func eachHTTPVersion(t *testing.T, a *Atoll, test func(t *testing.T, s streamer, repo string)) {
	t.Helper()
	ca, err := os.ReadFile(a.CAFile())
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	for major, scheme := range map[int]string{1: "http", 2: "https"} {
		repo := fmt.Sprint("http", major)
		t.Run(repo, func(t *testing.T) {
			transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
			defer transport.CloseIdleConnections()
			test(t, streamer{t, &http.Client{Transport: transport}, scheme + "://" + a.Host, major}, repo)
		})
	}
}

// open returns the body of a GET, which has a Range header unless span is empty.
func (s streamer) open(path, span string, status int) io.ReadCloser {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.base+path, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	if span != "" {
		request.Header.Set("Range", "bytes="+span)
	}
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != status || response.ProtoMajor != s.major {
		s.t.Fatalf("GET %s: %s over %s, want %d over HTTP/%d", path, response.Status, response.Proto, status, s.major)
	}
	return response.Body
}

func (s streamer) read(body io.Reader, want []byte) {
	s.t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(body, got); err != nil || !bytes.Equal(got, want) {
		s.t.Fatalf("reading %d bytes: wrong ones, or the error %v", len(want), err)
	}
}

// gatedLayer gives the upstream a layer that it sends only the start of, until the gate is released.
func gatedLayer(up *upstream.Server, repo string, layer upstream.Blob) *upstream.Gate {
	gate := upstream.NewGate()
	up.Push(repo, "1", upstream.Manifest{Layers: []upstream.Blob{layer}}.Build())
	up.Script(blobGETs(layer), upstream.Always, gate.HoldAfter(headStart))
	return gate
}

func seededLayer(seed string) upstream.Blob {
	return upstream.Image{Seed: seed, LayerSize: 100_000}.Build().Layers[0]
}

func TestTwentyColdClientsEachStreamOneDownload(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	eachHTTPVersion(t, a, func(t *testing.T, s streamer, repo string) {
		layer := seededLayer(repo)
		gate, content := gatedLayer(up, repo, layer), layer.Bytes()
		a.Get(manifestPath(repo, "1"))
		var bodies []io.Reader
		for range 20 {
			body := s.open(blobPath(repo, layer), "", http.StatusOK)
			s.read(body, content[:headStart])
			bodies = append(bodies, body)
		}
		gate.Release()
		for _, body := range bodies {
			s.read(body, content[headStart:])
		}
		wantUpstreamCount(t, up, blobGETs(layer), 1)
	})
}

func TestTwentyColdClientsShareOneFetchOfAManifestOrChart(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	up.Push("app", "1", upstream.Image{Seed: "app"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	up.AddChart("other", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	up.PushChart("charts", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	for path, pattern := range map[string]string{
		manifestPath("app", "1"):               "GET /v2/app/manifests/*",
		manifestPath("charts/db", "1.0.0"):     "GET /v2/charts/db/manifests/1.0.0",
		"/charts.example/stable/web-1.0.0.tgz": "GET /stable/web-1.0.0.tgz",
		"/charts.example/other/index.yaml":     "GET /other/index.yaml",
	} {
		gate, statuses := upstream.NewGate(), make(chan int)
		up.Script(pattern, upstream.Always, gate.Hold())
		for range 20 {
			go func() { statuses <- a.Do(http.MethodGet, path, "").Status }()
		}
		gate.Wait(t, 1)
		gate.Release()
		for range 20 {
			if status := <-statuses; status != http.StatusOK {
				t.Errorf("GET %s: status %d", path, status)
			}
		}
		wantUpstreamCount(t, up, pattern, 1)
	}
}

func TestASlowOrDepartedClientHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	eachHTTPVersion(t, a, func(t *testing.T, s streamer, repo string) {
		layer := upstream.ZeroBlob(int64(24<<20 + s.major)) // more than a connection's buffers hold
		gate, content := gatedLayer(up, repo, layer), layer.Bytes()
		departed := s.open(blobPath(repo, layer), "", http.StatusOK)
		s.read(departed, content[:headStart])
		departed.Close()
		slow, quick := s.open(blobPath(repo, layer), "", http.StatusOK), s.open(blobPath(repo, layer), "", http.StatusOK)
		gate.Release()
		s.read(quick, content)
		s.read(slow, content)
		wantUpstreamCount(t, up, blobGETs(layer), 1)
	})
}

func TestACorruptBlobIsBrokenOffAndNotKept(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	eachHTTPVersion(t, a, func(t *testing.T, s streamer, repo string) {
		layer, gate := seededLayer(repo), upstream.NewGate()
		up.Script(blobGETs(layer), 1, func(next http.Handler) http.Handler { return gate.HoldAfter(headStart)(upstream.Corrupt()(next)) })
		up.Push(repo, "1", upstream.Manifest{Layers: []upstream.Blob{layer}}.Build())
		whole, tail := s.open(blobPath(repo, layer), "", http.StatusOK), s.open(blobPath(repo, layer), "-10", http.StatusPartialContent)
		gate.Release()
		for body, size := range map[io.Reader]int{whole: len(layer.Bytes()), tail: 10} {
			if got, err := io.ReadAll(body); err == nil || len(got) >= size {
				t.Errorf("got %d of %d bytes and the error %v, want fewer and an error", len(got), size, err)
			}
		}
		s.read(s.open(blobPath(repo, layer), "", http.StatusOK), layer.Bytes())
		wantUpstreamCount(t, up, blobGETs(layer), 2)
		Contains(t, a.Daemon.Log(), "a blob was not kept", layer.Digest().String())
	})
}

func TestRangesOfAnArrivingBlobAreServedAsTheyCome(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	eachHTTPVersion(t, a, func(t *testing.T, s streamer, repo string) {
		layer := seededLayer(repo)
		gate, content, path := gatedLayer(up, repo, layer), layer.Bytes(), blobPath(repo, layer)
		s.read(s.open(path, "10-99", http.StatusPartialContent), content[10:100])
		s.open(path, "9999999-", http.StatusRequestedRangeNotSatisfiable)
		resumed, later := s.open(path, "500-", http.StatusPartialContent), s.open(path, "50000-50099", http.StatusPartialContent)
		several := s.open(path, "0-1,5-6", http.StatusOK)
		s.read(resumed, content[500:headStart])
		gate.Release()
		s.read(resumed, content[headStart:])
		s.read(later, content[50000:50100])
		s.read(several, content)
		wantUpstreamCount(t, up, blobGETs(layer), 1)
	})
}

func TestGoingOfflineEndsADownloadUnderWay(t *testing.T) {
	t.Parallel()
	up, a := startPullThrough(t)
	layer := seededLayer("app")
	gatedLayer(up, "app", layer)
	body := streamer{t, &http.Client{}, a.URL(""), 1}.open(blobPath("app", layer), "", http.StatusOK)
	a.Reload("offline: true", onDemandBoth, standIns(up))
	if got, err := io.ReadAll(body); err == nil {
		t.Errorf("got %d bytes and no error", len(got))
	}
	a.Expect(http.StatusNotFound, blobPath("app", layer))
	wantUpstreamCount(t, up, blobGETs(layer), 1)
}
