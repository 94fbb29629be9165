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
	const layerSize = 96 << 20
	up, site := upstream.Start(t), startSiteRegistry(t)
	layer := upstream.NewBlob("application/octet-stream", make([]byte, layerSize))
	model := up.Push("model", "1", upstream.Manifest{Layers: []upstream.Blob{layer}}.Build())
	a := New(t, standIns(up), "images: [registry.example/model:1]")
	a.Run("sync")

	var resumed atomic.Int64
	uploaded := make(chan struct{})
	site.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.ContentLength == layerSize:
			r.Body = io.NopCloser(io.MultiReader(io.LimitReader(r.Body, layerSize/2), iotest.ErrReader(io.ErrClosedPipe)))
		case r.Method == http.MethodPatch:
			resumed.Store(r.ContentLength)
		case r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/"):
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leave
			close(uploaded)
			<-r.Context().Done()
			return true
		}
		return false
	})
	pushing := a.Background(site.push()...)
	Eventually(t, "the upload", func() bool {
		select {
		case <-uploaded:
			return true
		default:
			return pushing.Ended()
		}
	})
	if rest := resumed.Load(); rest == 0 || rest > layerSize*3/4 {
		t.Errorf("after a break in the middle of %d bytes, it sent %d more", layerSize, rest)
	}
	if runtime.GOOS == "linux" && pushing.PeakMemory(t) > layerSize {
		t.Errorf("it took %d bytes of memory for a layer of %d", pushing.PeakMemory(t), layerSize)
	}
	pushing.Signal(syscall.SIGKILL)

	site.intercept(nil)
	a.Exit(0, site.push(), "1 image (1 new), 0 B sent")
	if site.get("registry.example/model/manifests/1") != string(model.Bytes()) {
		t.Error("the second run has not finished the push")
	}
}
