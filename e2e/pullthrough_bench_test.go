package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// reportPeak stops the daemon, and reports the most memory that it had resident.
func reportPeak(b *testing.B, a *Atoll, limitMB float64) {
	b.Helper()
	peak := float64(a.Daemon.PeakMemory(b)) / 1e6
	a.Stop()
	if b.ReportMetric(peak, "peak-MB"); peak > limitMB {
		b.Errorf("the peak of %.0f MB is over %.0f MB", peak, limitMB)
	}
}

// drain returns the size of the body at a path, and the seconds that it took.
func drain(b *testing.B, a *Atoll, path string) (size int64, seconds float64) {
	b.Helper()
	start := time.Now()
	response, err := http.Get(a.URL(path))
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if size, err = io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		b.Fatalf("GET %s: %s, %v", path, response.Status, err)
	}
	return size, time.Since(start).Seconds()
}

// BenchmarkPullThroughHugeLayer needs 10 GB of temporary space.
func BenchmarkPullThroughHugeLayer(b *testing.B) {
	const size = 5e9
	up, layer := upstream.Start(b), upstream.ZeroBlob(size)
	up.Push("app", "1", upstream.Manifest{Layers: []upstream.Blob{layer}}.Build())
	b.SetBytes(size)
	for b.Loop() {
		a := New(b, onDemandBoth, standIns(up)).Start()
		a.Get(manifestPath("app", "1"))
		if got, _ := drain(b, a, blobPath("app", layer)); got != size {
			b.Fatalf("got %d bytes", got)
		}
		reportPeak(b, a, 200)
	}
}

// hugeIndex returns size bytes of index, with this many versions of each chart, and web 1.0.0.
func hugeIndex(size, versions int) []byte {
	index := bytes.NewBufferString("apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.0.0, urls: [web-1.0.0.tgz]}\n")
	index.Grow(size + 1024)
	for i := 0; index.Len() < size; i++ {
		if i%versions == 0 {
			fmt.Fprintf(index, "  chart%d:\n", i/versions)
		}
		fmt.Fprintf(index, largeIndexEntry, i%versions, digest.FromString(fmt.Sprint(i)).Encoded())
	}
	return index.Bytes()
}

// BenchmarkPullThroughHugeIndex serves an index cold, and again after one of its charts
// was fetched. By then tagTTL has run out, so the upstream's index is read again too.
func BenchmarkPullThroughHugeIndex(b *testing.B) {
	const size = 100e6
	for name, versions := range map[string]int{"many charts": 500, "one chart": size} {
		b.Run(name, func(b *testing.B) {
			up := upstream.Start(b)
			up.SetFile("/big/web-1.0.0.tgz", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
			up.SetFile("/big/index.yaml", hugeIndex(size, versions))
			for b.Loop() {
				a := New(b, onDemandBoth, "tagTTL: 5s", standIns(up)).Start()
				for _, metric := range []string{"cold-s", "again-s"} {
					got, seconds := drain(b, a, "/charts.example/big/index.yaml")
					if b.ReportMetric(seconds, metric); got < size*0.6 { // it has no digests and no dates
						b.Fatalf("got only %d bytes", got)
					}
					a.Get("/charts.example/big/web-1.0.0.tgz")
				}
				reportPeak(b, a, 500)
			}
		})
	}
}
