package bench

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const hub = "registry-1.docker.io"

// BenchmarkTransparent sets reads under the upstream's name beside the same over HTTPS at Atoll's address.
func BenchmarkTransparent(b *testing.B) {
	small, large := upstream.Image{LayerSize: 4e3}.Build(), largeImage()
	up := upstream.Start(b)
	up.Push("library/app", "1", small)
	up.Push("library/app", "large", large)
	a := New(b, standIn(up), "transparent: true").Start()
	a.Get(readRepo + "manifests/large")

	ownCA, err := os.ReadFile(a.CAFile())
	if err != nil {
		b.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(append(ownCA, a.Get("/transparent-ca.crt")...))
	direct := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 32}
	proxied := direct.Clone()
	proxied.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: a.Host})

	for _, read := range []struct {
		work string
		load
	}{
		{"manifest by tag", load{32, []string{readRepo + "manifests/1"}, requestsPerSecond}},
		{"4 kB blob", load{32, layerPath(small), requestsPerSecond}},
		{"64 MB blob", load{4, layerPath(large), bytesPerSecond}},
	} {
		a.Get(read.paths[0])
		own, renamed := read.load, read.load
		renamed.paths = []string{strings.Replace(own.paths[0], "/docker.io", "", 1)}
		got := medians(*rounds,
			renamed.on(b, "https://"+a.Host, "Host: "+hub), own.on(b, "https://"+a.Host),
			renamed.through(b, proxied, "https://"+hub), own.through(b, direct, "https://"+a.Host))
		reportTransparent(read.work+", by DNS", read.unit, got[0], got[1])
		reportTransparent(read.work+", by proxy", read.unit, got[2], got[3])
	}
}

// through is [load.on] with Go's client, since wrk knows no proxy.
func (l load) through(b *testing.B, transport *http.Transport, origin string) trial {
	client := &http.Client{Transport: transport}
	return func() float64 {
		var requests, bytes atomic.Int64
		var clients sync.WaitGroup
		start := time.Now()
		for range l.connections {
			clients.Go(func() {
				for time.Since(start) < time.Second {
					n, err := readAll(client, origin+l.paths[0])
					if err != nil {
						b.Error(err)
						return
					}
					requests.Add(1)
					bytes.Add(n)
				}
			})
		}
		clients.Wait()
		if l.unit == bytesPerSecond {
			return float64(bytes.Load()) / time.Since(start).Seconds()
		}
		return float64(requests.Load()) / time.Since(start).Seconds()
	}
}

func readAll(client *http.Client, url string) (int64, error) {
	response, err := send(client, http.MethodGet, url, nil, http.StatusOK)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return io.Copy(io.Discard, response.Body)
}
