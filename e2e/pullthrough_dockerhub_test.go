package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// A url would make it another registry, so Docker Hub is a server behind a proxy on loopback.
func TestDockerHubIsAskedOnlyForTheManifestsThatAClientReads(t *testing.T) {
	t.Parallel()
	hub := upstream.StartTLS(t)
	a := New(t, "onDemand: [docker.io, registry.example]",
		"upstreams: {docker.io: {insecureSkipVerify: true}, registry.example: {insecureSkipVerify: true}}")
	a.Env = []string{"HTTPS_PROXY=http://robot:right@" + startForwardProxy(t, "right", hub, hub).Listener.Addr().String()}
	a.Start()
	platforms := []string{"linux/amd64", "linux/s390x", "linux/ppc64le"}
	counted := hub.Push("library/app", "1", upstream.Image{Seed: "counted"}.Index(platforms...))
	other := hub.Push("other", "1", upstream.Image{Seed: "other"}.Index(platforms...))

	a.Get("/v2/docker.io/library/app/manifests/1")
	a.Get(manifestPath("other", "1"))
	a.Get("/v2/docker.io/library/app/manifests/" + counted.Children[1].Digest().String())
	for _, blob := range []upstream.Blob{other.Children[0].Config, other.Children[2].Config, counted.Children[1].Layers[0]} {
		Eventually(t, "the download of "+blob.Digest().String(), func() bool { return hub.Count(blobGETs(blob)) > 0 })
	}
	wantUpstreamCount(t, hub, "GET /v2/library/app/manifests/*", 2)
	wantUpstreamCount(t, hub, "GET /v2/other/manifests/*", 1+len(platforms))
}
