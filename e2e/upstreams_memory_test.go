package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const largeIndexEntry = `  - apiVersion: v2
    appVersion: 1.%[1]d.0
    created: "2024-01-02T03:04:05.678Z"
    dependencies:
    - name: common
      repository: oci://registry.example/library
      version: 2.x.x
    description: A server that does what servers do, packaged with all that it needs.
    digest: %[2]s
    maintainers:
    - name: Example
      url: https://charts.example
    name: web
    urls:
    - web-1.%[1]d.0.tgz
    version: 1.%[1]d.0
`

// writeLargeIndex lists web 2.0.0 after size bytes of older versions. One chart with
// every version is the costliest shape, since only the charts that are asked for are decoded.
func writeLargeIndex(to io.Writer, size int) {
	w := bufio.NewWriter(to)
	defer w.Flush()
	fmt.Fprint(w, "apiVersion: v1\nentries:\n  web:\n")
	for i := 0; size > 0; i++ {
		n, err := fmt.Fprintf(w, largeIndexEntry, i, digest.FromString(fmt.Sprint(i)).Encoded())
		if size -= n; err != nil {
			return
		}
	}
	fmt.Fprint(w, "  - {name: web, version: 2.0.0, urls: [web-2.0.0.tgz]}\n")
}

// BenchmarkSyncMemory reads the peak resident size of atoll sync on an empty store. All entries of its index belong
// to the chart that is synced, which costs the most, since those of other charts stay compressed. It needs 5 GB of disk.
func BenchmarkSyncMemory(b *testing.B) {
	b.Run("100MB index", func(b *testing.B) {
		const size = 100e6
		up := upstream.Start(b)
		up.SetFile("/stable/web-2.0.0.tgz", bareChart("web", "2.0.0"))
		up.Script("GET /stable/index.yaml", upstream.Always, upstream.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", `"large"`) // so that it is also written to the cache
			writeLargeIndex(w, size)
		}))
		syncWithinMemory(b, 500, size, standIns(up), chartEntries("https://charts.example/stable web"))
	})
	b.Run("5GB layer", func(b *testing.B) {
		const size = 5e9
		up := upstream.Start(b)
		up.Push("model", "1", upstream.Manifest{Layers: []upstream.Blob{upstream.ZeroBlob(size)}}.Build())
		syncWithinMemory(b, 200, size, standIns(up), "images: [registry.example/model:1]")
	})
}

// syncWithinMemory reports the peak resident memory of a sync into an empty store.
func syncWithinMemory(b *testing.B, limitMB float64, size int64, config ...string) {
	a := New(b, config...)
	unit := 1024.0
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	var peakMB float64
	b.SetBytes(size)
	for b.Loop() {
		cmd := a.Command(b.Context(), "sync")
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
		peakMB = max(peakMB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*unit/1e6)
		if err := os.RemoveAll(a.Data()); err != nil {
			b.Fatal(err)
		}
	}
	if b.ReportMetric(peakMB, "peak-MB"); peakMB > limitMB {
		b.Errorf("the sync had %.0f MB resident, past the limit of %.0f MB", peakMB, limitMB)
	}
}
