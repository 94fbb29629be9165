package e2e

import (
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestPushStreamsALayerAndGoesOnAfterABreakAndAKill(t *testing.T) {
	t.Parallel()
	const layerSize = 64 << 20
	up, site := upstream.Start(t), startSiteRegistry(t)
	layer := upstream.NewBlob("application/octet-stream", make([]byte, layerSize))
	model := up.Push("model", "1", upstream.Manifest{Layers: []upstream.Blob{layer}}.Build())
	a := New(t, standIns(up), "images: [registry.example/model:1]")
	a.Run("sync")

	const started, uploaded = 1, 2
	var resumed atomic.Int64
	var reached atomic.Int32
	goOn := make(chan struct{})
	site.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/v2/":
			reached.CompareAndSwap(0, started)
			select {
			case <-goOn:
			case <-r.Context().Done():
			}
		case r.ContentLength == layerSize:
			r.Body = io.NopCloser(io.MultiReader(io.LimitReader(r.Body, layerSize/2), iotest.ErrReader(io.ErrClosedPipe)))
		case r.Method == http.MethodPatch:
			resumed.Store(r.ContentLength)
		case r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/"):
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leave
			reached.Store(uploaded)
			<-r.Context().Done()
			return true
		}
		return false
	})
	pushing := a.Background(site.push()...)
	peakAt := func(point int32) int64 {
		Eventually(t, "the push", func() bool { return reached.Load() == point || pushing.Ended() })
		if runtime.GOOS != "linux" {
			return 0
		}
		return pushing.PeakMemory(t)
	}
	before := peakAt(started)
	close(goOn)
	if grown := peakAt(uploaded) - before; grown > layerSize/2 {
		t.Errorf("its memory grew by %d bytes for a layer of %d", grown, layerSize)
	}
	if rest := resumed.Load(); rest == 0 || rest > layerSize*3/4 {
		t.Errorf("after a break in the middle of %d bytes, it sent %d more", layerSize, rest)
	}
	pushing.Signal(syscall.SIGKILL)

	site.intercept(nil)
	a.Exit(0, site.push(), "1 image (1 new), 0 B sent")
	if site.get("registry.example/model/manifests/1") != string(model.Bytes()) {
		t.Error("the second run has not finished the push")
	}
}
