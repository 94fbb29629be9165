package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// putParts pushes all of an artifact but its own manifest.
func putParts(a *Atoll, repo string, artifact upstream.Artifact) {
	for _, blob := range artifact.Blobs() {
		a.Do(http.MethodPost, "/v2/"+repo+"/blobs/uploads/?digest="+blob.Digest().String(), string(blob.Bytes()))
	}
	for _, child := range artifact.Children {
		a.Do(http.MethodPut, "/v2/"+repo+"/manifests/"+child.Digest().String(), string(child.Bytes()))
	}
}

func TestAnImmutableNameKeepsItsContent(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	a := New(t, standIns(up), "tagTTL: 0", `immutable: ["releases/**", "team/**:v*", "docker.io/**:v*"]`).Start()
	crane := NewClient(t, "crane")
	answers := func(t *testing.T, status int, method, path string, body []byte) {
		t.Helper()
		if got := a.Do(method, path, string(body)); got.Status != status {
			t.Errorf("%s %s: got %d %s, want %d", method, path, got.Status, got.Body, status)
		}
	}

	t.Run("crane", func(*testing.T) {
		release, moving := a.Host+"/team/app:v1", a.Host+"/team/app:latest"
		crane.Run(appendLayer(crane, "first", release)...)
		crane.Run("copy", release, release)
		crane.Exit(1, appendLayer(crane, "second", release), "team/app:v1 is immutable")
		crane.Run("tag", release, "latest")
		crane.Run(appendLayer(crane, "second", moving)...)
		crane.Exit(1, []string{"tag", moving, "v1"}, "immutable")
		crane.Exit(1, []string{"delete", release}, "immutable")
		crane.Exit(1, []string{"delete", strings.TrimSpace(crane.Run("digest", "--full-ref", release))}, "immutable")
		crane.Run("delete", moving)
		crane.Run("validate", "--remote", release)
	})

	t.Run("its parts", func(t *testing.T) {
		const repo = "/v2/releases/multi/"
		index, other := upstream.Image{Seed: "multi"}.Index("linux/amd64", "linux/arm64"), upstream.Image{Seed: "other"}.Build()
		putParts(a, "releases/multi", index)
		putParts(a, "releases/multi", other)
		for range 2 {
			answers(t, http.StatusCreated, http.MethodPut, repo+"manifests/1", index.Bytes())
		}
		answers(t, http.StatusConflict, http.MethodPut, repo+"manifests/"+other.Digest().String()+"?tag=2&tag=1", other.Bytes())
		a.Expect(http.StatusNotFound, repo+"manifests/2")
		answers(t, http.StatusConflict, http.MethodDelete, repo+"manifests/"+index.Children[1].Digest().String(), nil)
		answers(t, http.StatusConflict, http.MethodDelete, repo+"blobs/"+index.Children[1].Layers[0].Digest().String(), nil)
		answers(t, http.StatusAccepted, http.MethodDelete, repo+"blobs/"+other.Layers[0].Digest().String(), nil)
		for _, keys := range [][]upstream.Key{{upstream.NewKey()}, {upstream.NewKey(), upstream.NewKey()}} {
			signatures := upstream.TagForm(index, keys...)
			putParts(a, "releases/multi", signatures)
			answers(t, http.StatusCreated, http.MethodPut, repo+"manifests/"+index.SignatureTag(), signatures.Bytes())
		}
		crane.Run("validate", "--remote", a.Host+"/releases/multi:1")
	})

	t.Run("a Carvel bundle's images", func(t *testing.T) {
		const manifests = "/v2/releases/bundle/manifests/"
		image := upstream.Image{Seed: "listed"}.Build()
		list := map[string]string{".imgpkg/images.yml": "images: [{image: 'registry.example/app@" + image.Digest().String() + "'}]"}
		bundle := upstream.Image{Labels: map[string]string{"dev.carvel.imgpkg.bundle": "true"}, Files: list}.Build()
		for name, artifact := range map[string]upstream.Artifact{image.Digest().String(): image, "1": bundle} {
			putParts(a, "releases/bundle", artifact)
			answers(t, http.StatusCreated, http.MethodPut, manifests+name, artifact.Bytes())
		}
		answers(t, http.StatusConflict, http.MethodDelete, manifests+image.Digest().String(), nil)
	})

	chart := upstream.Chart{Name: "web", Version: "1.0.0"}
	changed := upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"README.md": "changed"}}
	EachHelm(t, func(t *testing.T, helm *Client) {
		helmPush(helm, a.Host, "/releases", chart)
		served := a.Get("/v2/releases/web/manifests/1.0.0")
		helmPush(helm, a.Host, "/releases", chart)
		helm.Exit(1, []string{"push", helm.Write("changed.tgz", changed.Archive()), "oci://" + a.Host + "/releases", "--plain-http"}, "is immutable")
		if a.Get("/v2/releases/web/manifests/1.0.0") != served || a.Get("/releases/web-1.0.0.tgz") != string(chart.Archive()) {
			t.Error("the version has changed")
		}
	})

	t.Run("a version under another tag", func(t *testing.T) {
		const manifests = "/v2/releases/prefixed/manifests/"
		first, second := upstream.ChartArtifact(chart.Archive(), nil), upstream.ChartArtifact(changed.Archive(), nil)
		image := upstream.Image{Seed: "no chart"}.Build()
		for _, artifact := range []upstream.Artifact{first, second, image} {
			putParts(a, "releases/prefixed", artifact)
		}
		answers(t, http.StatusCreated, http.MethodPut, manifests+"v1.0.0", first.Bytes())
		answers(t, http.StatusConflict, http.MethodPut, manifests+"1.0.0", second.Bytes())
		answers(t, http.StatusConflict, http.MethodPut, manifests+"1.0.0", image.Bytes())
		answers(t, http.StatusConflict, http.MethodPut, manifests+"latest", second.Bytes())
		putParts(a, "releases/web", second)
		for _, tag := range Args("v1.0.0 latest") {
			answers(t, http.StatusConflict, http.MethodPut, "/v2/releases/web/manifests/"+tag, second.Bytes())
		}
		if a.Get(manifests+"1.0.0") != string(first.Bytes()) {
			t.Error("the version has changed")
		}
	})

	t.Run("pushes that race", func(t *testing.T) {
		images := make([]upstream.Artifact, 8)
		for i := range images {
			images[i] = upstream.Image{Seed: fmt.Sprint("racer", i)}.Build()
			putParts(a, "releases/race", images[i])
		}
		for tag := range 5 {
			path, statuses := fmt.Sprint("/v2/releases/race/manifests/", tag), make([]int, len(images))
			var racers sync.WaitGroup
			for i, image := range images {
				racers.Go(func() { statuses[i] = a.Do(http.MethodPut, path, string(image.Bytes())).Status })
			}
			racers.Wait()
			winner := slices.Index(statuses, http.StatusCreated)
			if winner < 0 || strings.Count(fmt.Sprint(statuses), "409") != len(images)-1 || a.Get(path) != string(images[winner].Bytes()) {
				t.Errorf("%s: %v", path, statuses)
			}
		}
	})

	t.Run("a pull", func(t *testing.T) {
		for _, seed := range []string{"first", "second"} {
			for tag, want := range map[string]string{"v1": "first", "latest": seed} {
				up.Push("library/app", tag, upstream.Image{Seed: seed}.Build())
				Eventually(t, tag+" to be the "+want, func() bool {
					return a.Get("/v2/docker.io/library/app/manifests/"+tag) == string(upstream.Image{Seed: want}.Build().Bytes())
				})
			}
		}
		Contains(t, a.Get("/v2/docker.io/library/app/manifests/v1"), upstream.Image{Seed: "first"}.Build().Config.Digest().String())
	})

	a.Run("remove", "team/app:v1")
	a.Expect(http.StatusNotFound, "/v2/team/app/manifests/v1")
}
