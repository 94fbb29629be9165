package mirror_test

import (
	"errors"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

func manifestsOf(first, second string) upstream.Artifact {
	return upstream.Manifest{Layers: []upstream.Blob{
		upstream.NewBlob("application/first", upstream.Tarball(state(first))),
		upstream.NewBlob("application/second", upstream.Tarball(state(second))),
	}}.Build()
}

func TestAnArtifactIsReadFromItsUpstreamAndNotStored(t *testing.T) {
	site := mirrortest.New(t, "")
	artifact := upstream.Index(manifestsOf("first", "second"))
	site.Up.Push("manifests", "v1", artifact)
	ref := request(t, "up.example/manifests:v1").Ref
	for _, mode := range []mirror.Mode{mirror.Pin, mirror.Preview, mirror.Fetch} {
		for mediaType, want := range map[string]string{"": "first", "application/second": "second"} {
			files, d, err := sessionOf(t, site, mode).Artifact(t.Context(), ref, mediaType, "")
			must(t, err)
			expectFile(t, files, "state", want)
			if d != artifact.Digest() {
				t.Errorf("got the digest %s, want %s", d, artifact.Digest())
			}
		}
	}
	_, _, err := sessionOf(t, site, mirror.Fetch).Artifact(t.Context(), ref, "application/third", "")
	expectError(t, err, "artifact up.example/manifests:v1: it has no layer of the type application/third")
	if _, _, err := site.Artifact(t.Context(), ref, "", ""); !errors.Is(err, mirror.ErrNotFetched) {
		t.Errorf("got %v, want ErrNotFetched", err)
	}
}

func TestAStoredArtifactIsReadFromTheStoreUntilItsTagMoves(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Push("manifests", "v1", manifestsOf("stored", ""))
	req := request(t, "up.example/manifests:v1")
	_, err := sessionOf(t, site, mirror.Fetch).Image(t.Context(), req)
	must(t, err)
	site.Up.ResetTraffic()

	files, _, err := sessionOf(t, site, mirror.Fetch).Artifact(t.Context(), req.Ref, "", "")
	must(t, err)
	expectFile(t, files, "state", "stored")
	expectCount(t, site.Up, "GET *", 0)

	site.Up.Push("manifests", "v1", manifestsOf("moved", ""))
	files, _, err = sessionOf(t, site, mirror.Fetch).Artifact(t.Context(), req.Ref, "", "")
	must(t, err)
	expectFile(t, files, "state", "moved")

	site.Up.Script("*", upstream.Always, mirrortest.Outage())
	files, _, err = sessionOf(t, site, mirror.Fetch).Artifact(t.Context(), req.Ref, "", "")
	expectFile(t, files, "state", "stored")
	if !mirror.Temporary(err) {
		t.Errorf("got %v, want an error that may pass", err)
	}
	files, _, err = site.Artifact(t.Context(), req.Ref, "", "")
	must(t, err)
	expectFile(t, files, "state", "stored")
}
