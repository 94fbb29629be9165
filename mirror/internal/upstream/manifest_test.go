package upstream_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	dockerManifest = "application/vnd.docker.distribution.manifest.v2+json"
	dockerList     = "application/vnd.docker.distribution.manifest.list.v2+json"
	schema1        = "application/vnd.docker.distribution.manifest.v1+prettyjws"
)

func describes(t *testing.T, got ocispec.Descriptor, err error, mediaType, content string, algorithm digest.Algorithm) {
	t.Helper()
	want := ocispec.Descriptor{MediaType: mediaType, Digest: algorithm.FromString(content), Size: int64(len(content))}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, descriptor (-want +got):\n%s", err, diff)
	}
}

func TestAManifestsTypeComesFromItsContent(t *testing.T) {
	for name, tt := range map[string]struct{ content, contentType, want string }{
		"its own word":       {manifest, dockerManifest, ocispec.MediaTypeImageManifest},
		"labelled as HTML":   {manifest, "text/html", ocispec.MediaTypeImageManifest},
		"a fitting label":    {`{"manifests":[]}`, dockerList + "; charset=utf-8", dockerList},
		"an unfitting label": {`{"manifests":[]}`, dockerManifest, ocispec.MediaTypeImageIndex},
		"a chart":            {`{"config":{"mediaType":"application/vnd.cncf.helm.config.v1+json"}}`, "application/json", ocispec.MediaTypeImageManifest},
		"Docker's config":    {`{"config":{"mediaType":"application/vnd.docker.container.image.v1+json"}}`, "text/plain", dockerManifest},
	} {
		t.Run(name, func(t *testing.T) {
			desc, _, err := repositoryOn(t, serve(t, ok(tt.content, "Content-Type", tt.contentType))).Manifest(t.Context(), "v1")
			describes(t, desc, err, tt.want, tt.content, digest.SHA256)
		})
	}
}

func TestWhatIsNoManifestIsNamed(t *testing.T) {
	huge := manifest + strings.Repeat(" ", 4<<20)
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		part    string
	}{
		"schema 1":     {ok(`{"schemaVersion":1,"fsLayers":[]}`, "Content-Type", schema1, "Docker-Content-Digest", digest.FromString("").String()), "schema 1"},
		"a login page": {ok("\n<!doctype html><title>Sign in</title>"), "HTML page"},
		"nothing":      {ok(""), "not a manifest"},
		"other JSON":   {ok(`{"errors":[]}`), "not a manifest"},
		"two things":   {ok(`{"config":{},"manifests":[]}`), "both"},
		"another type": {ok(`{"mediaType":"text/x\n"}`), "its type is text/x"},
		"too large":    {ok(huge), "limit of 4.0 MiB"},
		"a gzip bomb":  {ok(gzipped(huge), "Content-Encoding", "gzip"), "limit of 4.0 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := repositoryOn(t, serve(t, tt.handler)).Resolve(t.Context(), "v1")
			fails(t, "", "up.test/app:v1: ", tt.part)("", err)
		})
	}
}

func TestAManifestIsVerifiedAgainstTheDigestThatWasAskedFor(t *testing.T) {
	wrong := digest.FromString("other")
	repo := repositoryOn(t, serve(t, ok(manifest, "Docker-Content-Digest", wrong.String())))
	for _, algorithm := range []digest.Algorithm{digest.SHA256, digest.SHA512} {
		desc, _, err := repo.Manifest(t.Context(), algorithm.FromString(manifest).String())
		describes(t, desc, err, ocispec.MediaTypeImageManifest, manifest, algorithm)
	}
	desc, _, err := repo.Manifest(t.Context(), "v1")
	describes(t, desc, err, ocispec.MediaTypeImageManifest, manifest, digest.SHA256)

	_, _, err = repo.Manifest(t.Context(), wrong.String())
	fails(t, "", wrong.String(), digest.FromString(manifest).String())("", err)
}

func TestResolveFallsBackToGETOnlyIfHEADIsOfNoUse(t *testing.T) {
	d := digest.FromString(manifest).String()
	for name, tt := range map[string]struct {
		head     http.HandlerFunc
		requests int
	}{
		"complete":     {serveManifest, 1},
		"status 405":   {reply(405, ""), 2},
		"status 501":   {reply(501, ""), 2},
		"no digest":    {ok(manifest, "Content-Type", ocispec.MediaTypeImageManifest), 2},
		"a bad digest": {ok(manifest, "Content-Type", ocispec.MediaTypeImageManifest, "Docker-Content-Digest", "md5:1"), 2},
		"no size":      {ok("", "Content-Type", ocispec.MediaTypeImageManifest, "Docker-Content-Digest", d), 2},
		"a wrong type": {ok(manifest, "Content-Type", "application/json", "Docker-Content-Digest", d), 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, script(tt.head, serveManifest))
			desc, err := repositoryOn(t, s).Resolve(t.Context(), "v1")
			describes(t, desc, err, ocispec.MediaTypeImageManifest, manifest, digest.SHA256)
			equal(t, s.requests(), []string{"HEAD /v2/app/manifests/v1", "GET /v2/app/manifests/v1"}[:tt.requests]...)
		})
	}
}

func TestAMissingTagCostsOneRequest(t *testing.T) {
	s := serve(t, reply(404, ""))
	_, err := repositoryOn(t, s).Resolve(t.Context(), "v1")
	fails(t, "gone notfound", "up.test/app:v1: not found upstream")("", err)
	count(t, "requests", len(s.requests()), 1)
}

func TestNamesCannotLeaveTheirEndpoint(t *testing.T) {
	s := serve(t, serveManifest)
	pool := poolFor(t, s)
	for _, tt := range [][2]string{{"app", "../../x"}, {"app", "v1?x"}, {"app", ""}, {"app", "sha256:zz"}, {"../x", "v1"}, {"", "v1"}, {"a//b", "v1"}} {
		_, err := pool.Repository(host, tt[0], anonymous).Resolve(t.Context(), tt[1])
		fails(t, "")("", err)
	}
	_, _, err := openBlob(t.Context(), pool.Repository(host, "app", anonymous), "sha256:../x")
	fails(t, "")("", err)
	equal(t, s.requests())
}

func TestBlobSizeIsFoundWithOrWithoutHEAD(t *testing.T) {
	layer := noise(5000) // too large for net/http to state a length by itself
	for name, tt := range map[string]struct {
		handler  http.HandlerFunc
		requests int
	}{
		"HEAD":            {ranges(layer), 1},
		"HEAD is refused": {script(reply(403, ""), ranges(layer)), 2},
		"HEAD gets a 401": {script(reply(401, ""), reply(401, ""), ranges(layer)), 3}, // the second is the ping
		"no length":       {ok(layer), 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, tt.handler)
			size, err := repositoryOn(t, s).BlobSize(t.Context(), digest.FromString(layer))
			wants(t, "5000")(fmt.Sprint(size), err)
			count(t, "requests", len(s.requests()), tt.requests)
		})
	}
}
