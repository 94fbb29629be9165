package bench

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
)

const (
	crowdSize = 500
	newImages = 5 // that the sync finds in each round
)

// crowd has a restarted cluster pull from a site whose sync is fetching other images.
func (s *site) crowd(b *testing.B, images map[string]upstream.Artifact) (took float64) {
	for repo, image := range images {
		s.up.Push(repo, "1", image)
		if err := pull(client, s.URL("/v2/docker.io/"+repo), image); err != nil {
			b.Fatal(err)
		}
	}
	var synced upstream.Artifact
	for range newImages {
		s.added++
		tag := fmt.Sprint("v-new", s.added)
		synced = transferredImage(tag)
		s.up.Push("team/app0", tag, synced)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.Get("/ca.crt")))

	// Held in the middle of a layer, the sync cannot end before the crowd has.
	gate := upstream.NewGate()
	s.up.Script("GET /v2/*/blobs/"+synced.Layers[0].Digest().String(), 1, gate.HoldAfter(5e5))
	syncing := s.Background("sync")
	gate.Wait(b, 1)
	nodes := make([]*http.Client, crowdSize)
	took = timed(func() {
		inParallel(b, crowdSize, crowdSize, func(i int) error {
			// A half speak HTTP, a quarter HTTP/1.1 over TLS, and a quarter HTTP/2.
			nodes[i] = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: i%4 == 1}}
			repo := fmt.Sprint("team/app", i%transferredImages)
			return pull(nodes[i], []string{"http", "https"}[i%2]+"://"+s.Host+"/v2/docker.io/"+repo, images[repo])
		})
	})
	for _, node := range nodes {
		node.CloseIdleConnections()
	}
	gate.Release()
	if syncing.Wait() != 0 {
		b.Fatal("the sync failed")
	}
	return took
}

// pull reads an image as containerd does, three blobs at a time, and checks every byte.
func pull(node *http.Client, repo string, image upstream.Artifact) error {
	read := func(path string, want digest.Digest) error {
		response, err := send(node, http.MethodGet, repo+path, nil, http.StatusOK)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		verifier := want.Verifier()
		if _, err := io.Copy(verifier, response.Body); err != nil || verifier.Verified() {
			return err
		}
		return fmt.Errorf("%s%s has other bytes", repo, path)
	}
	if err := read("/manifests/1", image.Digest()); err != nil {
		return err
	}
	blobs := image.Blobs()
	return each(3, len(blobs), func(i int) error { return read("/blobs/"+blobs[i].Digest().String(), blobs[i].Digest()) })
}
