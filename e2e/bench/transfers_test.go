package bench

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const transferredImages = 30

// imageSet returns images of four 1 MB layers, by repository. No two share a layer.
func imageSet(count int) map[string]upstream.Artifact {
	images := map[string]upstream.Artifact{}
	for i := range count {
		repo := fmt.Sprint("team/app", i)
		images[repo] = transferredImage(repo)
	}
	return images
}

func transferredImage(seed string) upstream.Artifact {
	return upstream.Image{Seed: seed, Layers: 4, LayerSize: 1e6}.Build()
}

func farUpstream(b *testing.B, images map[string]upstream.Artifact) *upstream.Server {
	up := upstream.Start(b)
	for repo, image := range images {
		up.Push(repo, "1", image)
	}
	moveAway(up)
	return up
}

func BenchmarkPullThrough(b *testing.B) {
	images := imageSet(*rounds)
	up := farUpstream(b, images)
	proxy := startDistribution(b, b.TempDir(), "", fmt.Sprintf("proxy: {remoteurl: %q}", up.URL()))
	coldPulls := func(prefix string) trial {
		pulled := 0
		return func() float64 {
			repo := fmt.Sprint("team/app", pulled)
			pulled++
			return firstByte(b, prefix+repo, images[repo].Layers[0])
		}
	}
	atolls := func(which build) []trial {
		return []trial{coldPulls(which.atoll(b, standIn(up)).Start().URL("/v2/docker.io/"))}
	}
	works := []string{"cold pull-through, to a layer's first byte"}
	own, peers := contest(*rounds, seconds, works, atolls, coldPulls("http://"+proxy.Host+"/v2/"), coldPulls(up.URL()+"/v2/"))
	reportPeers(works[0], seconds, own[0], named{"distribution", peers[0]}, named{"direct", peers[1]})
}

// firstByte returns the time from asking for a manifest to the first byte of its layer.
func firstByte(b *testing.B, repo string, layer upstream.Blob) float64 {
	time.Sleep(10 * roundTrip) // for what the last pull has left running
	var pull layerPull
	pull.run(b, repo, layer)
	return pull.toFirstByte()
}

func BenchmarkSync(b *testing.B) {
	images := imageSet(transferredImages)
	up := farUpstream(b, images)
	forAtoll, forSkopeo := "images:\n", up.Host()+":\n  tls-verify: false\n  images:\n"
	for repo := range images {
		forAtoll += fmt.Sprintf("  - docker.io/%s:1\n", repo)
		forSkopeo += fmt.Sprintf("    %s: ['1']\n", repo)
	}
	skopeo := NewClient(b, "skopeo")
	skopeo.Env = []string{"_CONTAINERS_ROOTLESS_UID=1"} // keeps root's blob cache in its home folder too
	skopeo.Write("images.yaml", []byte(forSkopeo))
	var target *Registry
	runSkopeo := func() float64 {
		return timed(func() {
			skopeo.Run(Args("--insecure-policy sync --preserve-digests --dest-tls-verify=false --src yaml --dest docker images.yaml " + target.Host)...)
		})
	}

	atolls := func(which build) []trial {
		var a *Atoll
		first := func() float64 {
			a = which.atoll(b, standIn(up), forAtoll)
			return timed(func() { a.Run("sync") })
		}
		again := func() float64 {
			up.ResetTraffic()
			took := timed(func() { a.Run("sync") })
			if n := up.Count("GET /v2/*/manifests/*") + up.Count("GET /v2/*/blobs/*"); n > 0 {
				b.Fatalf("a sync with no change made %d downloads", n)
			}
			return took
		}
		return []trial{first, again}
	}
	works := []string{"sync of 30 images", "the same sync, with no change"}
	// skopeo takes a quarter of a minute a round.
	own, peers := contest(min(*rounds, 3), seconds, works, atolls,
		func() float64 {
			target = startDistribution(b, b.TempDir(), "", "")
			return runSkopeo()
		},
		func() float64 {
			defer target.Signal(syscall.SIGTERM)
			return runSkopeo()
		})
	reportPeers(works[0], seconds, own[0], named{"skopeo", peers[0]}, named{})
	reportPeers(works[1], seconds, own[1], named{"skopeo", peers[1]}, named{})
}

func BenchmarkPush(b *testing.B) {
	images := imageSet(transferredImages)
	pushAll := func(host string) float64 {
		return timed(func() {
			for repo, image := range images {
				push(b, "http://"+host+"/v2/"+repo+"/", "1", image)
			}
		})
	}
	atolls := func(which build) []trial {
		return []trial{func() float64 {
			a := which.atoll(b).Start()
			defer a.Stop()
			return pushAll(a.Host)
		}}
	}
	works := []string{"push of 30 images"}
	own, peers := contest(*rounds, seconds, works, atolls, func() float64 {
		stock := startDistribution(b, b.TempDir(), "", "")
		defer stock.Signal(syscall.SIGTERM)
		return pushAll(stock.Host)
	})
	reportPeers(works[0], seconds, own[0], named{"distribution", peers[0]}, named{})
}
