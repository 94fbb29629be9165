package site_test

import (
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func applyText(t *testing.T, text string) sitetest.Result {
	t.Helper()
	return sitetest.Case{Files: sitetest.Files{"a.yaml": text}}.Apply(t, "a.yaml")
}

// applySubstituted applies a pod whose file has a variable where image stands.
func applySubstituted(t *testing.T, image string) sitetest.Result {
	t.Helper()
	s, scope := newSite(t, nil, nil)
	scope.Apply(site.NewObject(parse(t, pod("p", image))[0].Fields, parse(t, pod("p", "'${IMAGE}'"))[0].Origin))
	return result(s)
}

func TestAnImageHasTheLineThatFirstSpellsIt(t *testing.T) {
	applyText(t, `apiVersion: v1
kind: Pod
metadata: {name: p, annotations: {a: &shared "r.example/shared:1"}}
spec:
  containers:
  - image: nginx:1
  - image: quay.io/org/nginx:1
  - image: docker.io/redis
  - image: index.docker.io/library/nginx:1
  - image: *shared
  - image: busybox@`+someDigest+`
    env: [{name: AGENT_IMAGE, value: "r.example/agent:1.0"}]
`).Expect(t,
		"image docker.io/library/nginx:1 (a.yaml:6)",
		"image quay.io/org/nginx:1 (a.yaml:7)",
		"image docker.io/library/redis:latest (a.yaml:8)",
		"image r.example/shared:1 (a.yaml:3)",
		"image docker.io/library/busybox@"+someDigest+" (a.yaml:11)",
		"image r.example/agent:1.0 (a.yaml:1)")
}

func TestAnImageThatIsFilledInLaterIsOnlyWarnedOf(t *testing.T) {
	for _, image := range []string{"auto", "''", "' '", ""} {
		applyText(t, pod("p", image)).Expect(t, "warning (a.yaml:5)")
	}
	applySubstituted(t, "auto").Expect(t, "warning (a.yaml:1)")
}

func TestAnInvalidImageIsQuotedIfTheFileSpellsIt(t *testing.T) {
	for image, want := range map[string]string{
		"'app:${TAG}'":                     `Pod p: "app:${TAG}" is not an image reference`,
		"changeme":                         `"changeme" is not an image reference`,
		"ann:" + secret + "@r.example/app": "its image is not an image reference",
	} {
		r := applyText(t, pod("p", image))
		r.Expect(t, "unresolved (a.yaml:5)")
		expectMessage(t, r.Messages(), want)
	}
}

func TestAnInvalidImageThatAVariableGaveIsNotQuoted(t *testing.T) {
	for image, want := range map[string]string{
		"":                                 "is not an image reference",
		secret + "!":                       "is not an image reference",
		secret + "!" + site.Unknown("tag"): "${TAG} needs a value",
	} {
		r := applySubstituted(t, "'"+image+"'")
		r.Expect(t, "unresolved (a.yaml:1)")
		expectMessage(t, r.Messages(), want)

		s, scope := newSite(t, nil, nil)
		scope.AddImage(at("compose.yaml", 3), image)
		expectMessage(t, result(s).Messages(), want)
	}
}

func TestAnImageWithAnUnknownPartIsUnresolved(t *testing.T) {
	r := applySubstituted(t, "r.example/app:"+site.Unknown("APP_TAG"))
	r.Expect(t, "unresolved (a.yaml:1)")
	expectMessage(t, r.Messages(), "its image r.example/app:${APP_TAG} needs a value")
}

func TestOnePlaceListsAnImageOnce(t *testing.T) {
	s, scope := newSite(t, nil, nil)
	scope.In(folder("prod")).Apply(parse(t, pod("p", "nginx"))...)
	scope.In(folder("lab")).Apply(parse(t, pod("p", "nginx"))...)
	scope.AddImage(at("b.yaml", 1), "nginx")
	result(s).Expect(t, "image docker.io/library/nginx:latest (a.yaml:5)", "image docker.io/library/nginx:latest (b.yaml:1)")
}

func TestARepositoryWhoseTagsFluxWatchesIsNoImage(t *testing.T) {
	applyText(t, "{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageRepository, metadata: {name: web}, spec: {image: r.example/org/web}}").Expect(t)
}
