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

const crowdSize = 500

// crowd has a restarted cluster pull from a site whose sync is fetching other images.
func (s *site) crowd(b *testing.B) (took float64) {
	images := imageSet(2 * transferredImages)
	for i := range transferredImages {
		repo := fmt.Sprint("team/app", i)
		s.up.Push(repo, "1", images[repo])
		if err := pull(client, s.URL("/v2/docker.io/"+repo), images[repo]); err != nil {
			b.Fatal(err)
		}
		s.up.Push("team/app0", fmt.Sprint("v-new", i), images[fmt.Sprint("team/app", transferredImages+i)])
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.Get("/ca.crt")))

	// Held in the middle of a layer, the sync cannot end before the crowd has.
	gate := upstream.NewGate()
	s.up.Script("GET /v2/*/blobs/"+images[fmt.Sprint("team/app", transferredImages)].Layers[0].Digest().String(), 1, gate.HoldAfter(5e5))
	syncing := s.Background("sync")
	gate.Wait(b, 1)
	took = timed(func() {
		inParallel(b, crowdSize, crowdSize, func(i int) error {
			// A half speak HTTP, a quarter HTTP/1.1 over TLS, and a quarter HTTP/2.
			node := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: i%4 == 1}}
			b.Cleanup(node.CloseIdleConnections)
			repo := fmt.Sprint("team/app", i%transferredImages)
			return pull(node, []string{"http", "https"}[i%2]+"://"+s.Host+"/v2/docker.io/"+repo, images[repo])
		})
	})
	if gate.Release(); syncing.Wait() != 0 {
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
