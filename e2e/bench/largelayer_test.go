package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	largeLayerSize = 200e6
	largeLayerRepo = "team/model"
	rangedCurls    = 8
)

func BenchmarkLargeLayer(b *testing.B) {
	image := upstream.Image{Seed: largeLayerRepo, LayerSize: largeLayerSize}.Build()
	layer := image.Layers[0]
	up := farUpstream(b, map[string]upstream.Artifact{largeLayerRepo: image})
	direct := up.URL() + "/v2/" + largeLayerRepo

	atolls := func(which build) []trial {
		sync := func() float64 {
			a := which.atoll(b, standIn(up), "images: [docker.io/"+largeLayerRepo+":1]")
			defer os.RemoveAll(a.Data())
			return timed(func() { a.Run("sync") })
		}
		var pull layerPull
		pullThrough := func() float64 {
			a := which.atoll(b, standIn(up)).Start()
			defer os.RemoveAll(a.Data())
			defer a.Stop()
			return pull.run(b, a.URL("/v2/docker.io/"+largeLayerRepo), layer)
		}
		return []trial{sync, pullThrough, pull.toFirstByte}
	}
	skopeo := func() float64 {
		c := NewClient(b, "skopeo")
		defer os.RemoveAll(filepath.Join(c.Dir, "copy"))
		c.Env = []string{"_CONTAINERS_ROOTLESS_UID=1"} // keeps root's blob cache in its home folder too
		return timed(func() {
			c.Run(Args("--insecure-policy copy --preserve-digests --src-tls-verify=false docker://" + up.Host() + "/" + largeLayerRepo + ":1 dir:copy")...)
		})
	}
	curls := func() float64 {
		return curlRanges(b, direct+"/blobs/"+layer.Digest().String(), layer.Descriptor().Size)
	}
	var pull layerPull
	directPull := func() float64 { return pull.run(b, direct, layer) }

	works := []string{"sync of one large layer", "the same, pulled through for a waiting client", "that pull, to the layer's first byte"}
	// One connection takes eight seconds a round.
	own, peers := contest(min(*rounds, 3), seconds, works, atolls, skopeo, curls, directPull, pull.toFirstByte)
	reportPeers(works[0], seconds, own[0], named{"skopeo", peers[0]}, named{"eight ranged curls", peers[1]})
	reportPeers(works[1], seconds, own[1], named{"direct", peers[2]}, named{"eight ranged curls", peers[1]})
	reportPeers(works[2], seconds, own[2], named{"direct", peers[3]}, named{})
}

// layerPull asks for a manifest, and then reads its layer and checks it.
type layerPull struct{ firstByte time.Duration }

func (p *layerPull) toFirstByte() float64 { return p.firstByte.Seconds() }

func (p *layerPull) run(b *testing.B, repo string, layer upstream.Blob) float64 {
	return timed(func() {
		start := time.Now()
		if _, err := exchange(http.MethodGet, repo+"/manifests/1", nil, http.StatusOK); err != nil {
			b.Fatal(err)
		}
		response, err := send(client, http.MethodGet, repo+"/blobs/"+layer.Digest().String(), nil, http.StatusOK)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		verifier := layer.Digest().Verifier()
		_, err = io.CopyN(verifier, response.Body, 1)
		p.firstByte = time.Since(start)
		if _, restErr := io.Copy(verifier, response.Body); err != nil || restErr != nil || !verifier.Verified() {
			b.Fatalf("the layer broke off or has other bytes: %v, %v", err, restErr)
		}
	})
}

// curlRanges downloads equal parts side by side, and neither joins nor checks them.
func curlRanges(b *testing.B, url string, size int64) float64 {
	curl := NewClient(b, "curl")
	defer os.RemoveAll(filepath.Join(curl.Dir, "parts"))
	return timed(func() {
		inParallel(b, rangedCurls, rangedCurls, func(i int) error {
			span := fmt.Sprintf("%d-%d", size*int64(i)/rangedCurls, size*int64(i+1)/rangedCurls-1)
			return curl.Command(b.Context(), "--silent", "--fail", "--range", span, "--create-dirs", "--output", "parts/"+span, url).Run()
		})
	})
}
