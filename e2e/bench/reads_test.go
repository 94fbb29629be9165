package bench

import (
	"fmt"
	"net/http"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// readRepo is a pulled-through name, which is Atoll's longest way to an answer.
const readRepo = "/v2/docker.io/library/app/"

func BenchmarkManifest(b *testing.B) {
	image := upstream.Image{Layers: 4}.Build()
	compareReads(b, "manifest by tag", image, image.Bytes(), load{32, []string{readRepo + "manifests/1"}, requestsPerSecond})
}

// BenchmarkTinyBlob fits in net/http's buffer of 4 KiB with its headers, as an image's config often does.
func BenchmarkTinyBlob(b *testing.B) {
	image := upstream.Image{LayerSize: 1e3}.Build()
	compareReads(b, "1 kB blob", image, image.Layers[0].Bytes(), load{32, layerPath(image), requestsPerSecond})
}

func BenchmarkSmallBlob(b *testing.B) {
	image := upstream.Image{LayerSize: 4e3}.Build()
	compareReads(b, "4 kB blob", image, image.Layers[0].Bytes(), load{32, layerPath(image), requestsPerSecond})
}

func BenchmarkLargeBlob(b *testing.B) {
	image := largeImage()
	compareReads(b, "64 MB blob", image, image.Layers[0].Bytes(), load{4, layerPath(image), bytesPerSecond})
}

func largeImage() upstream.Artifact {
	return upstream.Manifest{Config: upstream.NewBlob(ocispec.MediaTypeImageConfig, []byte("{}")), Layers: []upstream.Blob{upstream.ZeroBlob(64e6)}}.Build()
}

func layerPath(image upstream.Artifact) []string {
	return []string{readRepo + "blobs/" + image.Layers[0].Digest().String()}
}

// compareReads measures the reading of one part of image, which has the given content.
func compareReads(b *testing.B, work string, image upstream.Artifact, content []byte, l load) {
	up := upstream.Start(b)
	up.Push("library/app", "1", image)
	atolls := func(which build) []trial {
		open := which.atoll(b, standIn(up)).Start()
		guarded := which.atoll(b, standIn(up), "auth: {htpasswd: users, anonymous: none}").WriteUsers("node").Start()
		bearer := "Authorization: Bearer " + Decode[struct{ Token string }](b, guarded.Get("/token", Basic("node"))).Token
		for a, headers := range map[*Atoll][]string{open: nil, guarded: {bearer}} {
			a.Get(readRepo+"manifests/1", headers...)
			if a.Get(l.paths[0], headers...) != string(content) {
				b.Fatalf("Atoll serves other bytes at %s", l.paths[0])
			}
		}
		guarded.Expect(http.StatusUnauthorized, l.paths[0])
		return []trial{l.on(b, "http://"+open.Host), l.on(b, "http://"+guarded.Host, bearer), l.on(b, "https://"+open.Host)}
	}

	pair, data := newKeyPair(b), b.TempDir()
	stock := startDistribution(b, data, "", "")
	push(b, "http://"+stock.Host+readRepo, "1", image)
	stockTLS := startDistribution(b, data, fmt.Sprintf("tls: {certificate: %q, key: %q}", pair.certFile, pair.keyFile), "")
	nginx, nginxTLS := startNginx(b, map[string][]byte{l.paths[0]: content}, pair)

	works := []string{work, work + ", with `auth`", work + ", over HTTPS"}
	own, peers := contest(*rounds, l.unit, works, atolls,
		l.on(b, "http://"+stock.Host), l.on(b, "http://"+nginx), l.on(b, "https://"+stockTLS.Host), l.on(b, "https://"+nginxTLS))
	reportPeers(works[0], l.unit, own[0], named{"distribution", peers[0]}, named{"nginx", peers[1]})
	reportPeers(works[1], l.unit, own[1], named{"distribution", peers[0]}, named{"nginx", peers[1]})
	reportPeers(works[2], l.unit, own[2], named{"distribution", peers[2]}, named{"nginx", peers[3]})
}

// BenchmarkNetHTTP shows how near the small reads are to the most that Go's server can answer.
func BenchmarkNetHTTP(b *testing.B) {
	image := upstream.Image{Layers: 4, LayerSize: 1e3}.Build()
	up := upstream.Start(b)
	up.Push("library/app", "1", image)
	a := New(b, standIn(up)).Start()
	stock := startDistribution(b, b.TempDir(), "", "")
	push(b, "http://"+stock.Host+readRepo, "1", image)
	for _, read := range []struct{ work, path string }{{"manifest by tag", readRepo + "manifests/1"}, {"1 kB blob", layerPath(image)[0]}} {
		answer := a.Expect(http.StatusOK, read.path)
		answer.Header.Del("Date")
		bare := startBare(b, answer.Header, []byte(answer.Body))
		l := load{32, []string{read.path}, requestsPerSecond}
		got := medians(*rounds, l.on(b, a.URL("")), l.on(b, bare), l.on(b, "http://"+stock.Host))
		reportNetHTTP(read.work, got[0], got[1], got[2])
	}
}
