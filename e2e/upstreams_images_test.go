package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestAnyArtifactIsCopiedByteForByte(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := upstream.Image{Seed: "app"}.Build()
	edited := func(old, with string) upstream.Artifact {
		a := upstream.Raw(ocispec.MediaTypeImageManifest, bytes.Replace(image.Bytes(), []byte(old), []byte(with), 1))
		if a.Config, a.Layers = image.Config, image.Layers; a.Digest() == image.Digest() {
			t.Fatalf("%q is not in %s", old, image.Bytes())
		}
		return a
	}
	wasm := upstream.NewBlob("application/wasm", []byte("\x00asm"))
	artifacts := map[string]upstream.Artifact{
		"docker":  upstream.Image{Seed: "docker", Docker: true}.Index("linux/amd64"),
		"wasm":    upstream.Manifest{ArtifactType: "application/vnd.example", Layers: []upstream.Blob{wasm, wasm, upstream.NewBlob("text/plain", nil)}}.Build(),
		"bare":    upstream.Manifest{Config: upstream.NewBlob(ocispec.MediaTypeImageConfig, []byte("no JSON"))}.Build(),
		"nested":  upstream.Index(upstream.Index(image), upstream.Manifest{Layers: []upstream.Blob{wasm}}.Build()),
		"empty":   upstream.Raw(ocispec.MediaTypeImageIndex, []byte(`{"schemaVersion":2,"manifests":[]}`)),
		"spaced":  edited("{", "{\n\t\"unknown\" : 1 ,"),
		"missize": edited(fmt.Sprint(image.Layers[0].Descriptor().Size), "7"),
	}
	images := "images:\n"
	for name, artifact := range artifacts {
		up.Push(name, "1", artifact)
		images += "  - registry.example/" + name + ":1\n"
	}
	// The others share the layer, which must not be what stores it.
	syncAndReport(t, New(t, standIns(up), "images: [registry.example/missize:1]"), 0)

	a := New(t, standIns(up), images, "platforms: [linux/amd64]")
	reportHas(t, *a.Start().AwaitSync(), nil, nil)
	up.Stop()
	for name, artifact := range artifacts {
		servesArtifact(t, a, "registry.example/"+name, "1", artifact)
	}
	a.Run("verify")
}

func TestAFallbackTagThatLeadsToItsOwnSubjectIsNoReferrer(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.DisableReferrers()
	image := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	up.Push("app", image.ReferrersTag(), image)
	a := New(t, standIns(up), "platforms: [linux/amd64]", "images: [registry.example/app:1]").Synced()
	Lacks(t, a.Get("/v2/registry.example/app/tags/list"), image.ReferrersTag())
	wantUpstreamCount(t, up, blobGETs(image.Children[1].Layers[0]), 0)
}

func TestSignaturesComeAlongAndALaterSyncFindsNewOnes(t *testing.T) {
	t.Parallel()
	for way, byAPI := range map[string]bool{"by the referrers API": true, "by its fallback tag": false} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			up := upstream.Start(t)
			if up.SetPageSize(1); !byAPI {
				up.DisableReferrers()
			}
			referrers, cosigned := map[string][]upstream.Artifact{}, map[string]upstream.Artifact{}
			attach := func(subject upstream.Artifact, payload string) upstream.Artifact {
				referrer, key := up.Push("app", "", upstream.Referrer(subject, "application/vnd.example", payload)), subject.Digest().String()
				if referrers[key] = append(referrers[key], referrer); !byAPI {
					up.Push("app", subject.ReferrersTag(), upstream.Index(referrers[key]...))
				}
				return referrer
			}
			cosign := func(tag, payload string) {
				cosigned[tag] = up.Push("app", tag, upstream.Manifest{Layers: []upstream.Blob{upstream.NewBlob("text/plain", []byte(payload))}}.Build())
			}
			image := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
			attach(image, "signature")
			attach(attach(image, "SBOM"), "the SBOM's signature")
			attach(image.Children[1], "one platform's signature")
			cosign(image.ReferrersTag()+".sig", "first signer")
			cosign(image.Children[0].ReferrersTag()+".sbom", "SBOM")
			chart := up.Push("app", "2.0.0", upstream.ChartArtifact(bareChart("app", "2.0.0"), nil))
			attach(chart, "the chart's signature")

			a := New(t, standIns(up), "images: [registry.example/app:1]", chartEntries("oci://registry.example app 2.0.0")).Synced()
			hasAll := func() {
				t.Helper()
				for subject, all := range referrers {
					for _, referrer := range all {
						Contains(t, a.Get("/v2/registry.example/app/referrers/"+subject), referrer.Digest().String())
						servesArtifact(t, a, "registry.example/app", referrer.Digest().String(), referrer)
					}
				}
				for tag, artifact := range cosigned {
					servesArtifact(t, a, "registry.example/app", tag, artifact)
				}
			}
			hasAll()

			attach(image, "a later scan")
			cosign(image.ReferrersTag()+".sig", "both signers")
			cosign(image.ReferrersTag()+".att", "attestation")
			cosign(chart.ReferrersTag()+".sig", "the chart's signer")
			reportHas(t, syncAndReport(t, a, 0), nil, nil)
			hasAll()
		})
	}
}

func TestAPlatformFilterKeepsEveryDigestAndSkipsOnlyLayers(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := func(seed, platform string) upstream.Artifact {
		return upstream.Image{Seed: seed, Platform: platform}.Build()
	}
	v8, bare, unwanted := image("a", "linux/arm64/v8"), image("b", "linux/arm64"), image("c", "linux/amd64")
	pinned := up.Push("app", "", upstream.Index(unwanted, v8))
	nested := up.Push("app", "nested", upstream.Index(upstream.Index(unwanted, bare), upstream.Index(unwanted)))
	up.Push("app", "others", upstream.Image{Seed: "d"}.Index("linux/amd64", "linux/s390x"))
	up.Push("app", "lone", image("e", "linux/amd64"))
	a := New(t, standIns(up), "platforms: [linux/arm64]",
		fmt.Sprintf("images: [registry.example/app@%s, registry.example/app:nested, registry.example/app:others, registry.example/app:lone]", pinned.Digest()))

	reportHas(t, *a.Start().AwaitSync(), problemParts{
		"image registry.example/app:others": {"built for linux/amd64, linux/s390x, not for linux/arm64"},
		"image registry.example/app:lone":   {"built for linux/amd64, not for linux/arm64"},
	}, nil)
	up.Stop()
	const repo = "registry.example/app"
	for _, kept := range []upstream.Artifact{pinned, nested, nested.Children[0], nested.Children[1], unwanted} {
		servesBytes(t, a, "/v2/"+repo+"/manifests/"+kept.Digest().String(), kept.Bytes())
	}
	servesArtifact(t, a, repo, v8.Digest().String(), v8)
	servesArtifact(t, a, repo, bare.Digest().String(), bare)
	servesBytes(t, a, "/v2/"+repo+"/blobs/"+unwanted.Config.Digest().String(), unwanted.Config.Bytes())
	if n := up.Count("*/blobs/" + unwanted.Layers[0].Digest().String()); n > 0 {
		t.Errorf("another platform's layer was fetched %d times", n)
	}
	Contains(t, a.Expect(http.StatusNotFound, "/v2/"+repo+"/blobs/"+unwanted.Layers[0].Digest().String()).Body, "add that to platforms")
	NewClient(t, "crane").Run("pull", "--platform", "linux/arm64", a.Host+"/"+repo+"@"+pinned.Digest().String(), "image.tar")
}

func TestForeignLayersAreLeftWhereTheyAreAndFailVerify(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	windows := up.Push("app", "1", upstream.Windows("app", up.URL()+"/foreign/base"))
	a := New(t, standIns(up), "images: [registry.example/app:1]")
	reportHas(t, *a.Start().AwaitSync(), nil, problemParts{"image registry.example/app:1": {"incomplete offline"}})
	servesArtifact(t, a, "registry.example/app", "1", windows)
	a.Exit(1, Args("verify"), "incomplete offline", windows.Layers[0].Digest().String())
	if n := up.Count("/foreign/*"); n > 0 {
		t.Errorf("the foreign layer was fetched %d times", n)
	}
}

func TestABadImageCostsOnlyItself(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("app", "ancient", upstream.Raw(upstream.DockerSchema1, []byte(`{"schemaVersion": 1, "fsLayers": []}`)))
	corrupt := up.Push("app", "corrupt", upstream.Image{Seed: "corrupt"}.Build())
	layer := corrupt.Layers[0].Digest().String()
	up.Script("GET */blobs/"+layer, 1, upstream.Corrupt())
	sparse := up.Push("app", "sparse", upstream.Image{Seed: "sparse"}.Index("linux/amd64", "linux/arm/v7"))
	up.Script("*/manifests/"+sparse.Children[1].Digest().String(), upstream.Always, upstream.Status(http.StatusNotFound))
	a := New(t, standIns(up), "platforms: [linux/amd64]",
		"images: [registry.example/app:ancient, registry.example/app:corrupt, registry.example/app:absent, registry.example/app:sparse]")

	failures := problemParts{
		"image registry.example/app:ancient": {"schema 1"},
		"image registry.example/app:corrupt": {"expected " + layer, "next sync"},
		"image registry.example/app:absent":  {"not found upstream", "; correct the entry under images"},
	}
	warnings := problemParts{"image registry.example/app:sparse": {"for linux/arm/v7"}}
	reportHas(t, *a.Start().AwaitSync(), failures, warnings)
	a.Expect(http.StatusNotFound, "/v2/registry.example/app/manifests/corrupt")
	a.Expect(http.StatusNotFound, "/v2/registry.example/app/blobs/"+layer)

	delete(failures, "image registry.example/app:corrupt")
	reportHas(t, syncAndReport(t, a, 1), failures, warnings)
	servesArtifact(t, a, "registry.example/app", "corrupt", corrupt)
}

func TestATagFollowsItsUpstreamOnlyToCompleteImages(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	old, next := upstream.Image{Seed: "old"}.Build(), upstream.Image{Seed: "next"}.Build()
	broken := upstream.Image{Seed: "broken"}.Build()
	images := "images:\n"
	for _, tag := range []string{"same", "moved", "removed", "broken", "headless", "undigested"} {
		up.Push("app", tag, old)
		images += "  - registry.example/app:" + tag + "\n"
	}
	a := New(t, standIns(up), images).Synced()

	up.Push("app", "moved", next)
	up.Untag("app", "removed")
	up.Push("app", "broken", broken)
	up.Script("*/blobs/"+broken.Layers[0].Digest().String(), upstream.Always, upstream.Status(http.StatusNotFound))
	up.Push("app", "headless", next)
	up.Script("HEAD */manifests/headless", upstream.Always, upstream.Status(http.StatusNotFound))
	undigested := up.Push("app", "undigested", upstream.Image{Seed: "undigested"}.Build())
	up.Script("*/manifests/"+undigested.Digest().String(), upstream.Always, upstream.Status(http.StatusNotFound))
	up.ResetTraffic()

	reportHas(t, syncAndReport(t, a, 1),
		problemParts{"image registry.example/app:broken": {broken.Layers[0].Digest().String(), "not found"}},
		problemParts{"image registry.example/app:removed": {"the stored copy stays"}})
	for tag, want := range map[string]upstream.Artifact{"same": old, "moved": next, "removed": old, "broken": old, "headless": next, "undigested": undigested} {
		servesArtifact(t, a, "registry.example/app", tag, want)
	}
	if n := up.Count("GET */manifests/same") + up.Count("GET */manifests/"+old.Digest().String()); n > 0 {
		t.Errorf("an unchanged image cost %d pulls", n)
	}
}

func TestADigestBesideATagDecidesTheImageButYieldsTheTag(t *testing.T) {
	t.Parallel()
	const repo = "registry.example/app"
	up := upstream.Start(t)
	first, second := up.Push("app", "", upstream.Image{Seed: "first"}.Build()), up.Push("app", "", upstream.Image{Seed: "second"}.Build())
	current := upstream.Image{Seed: "current"}.Build()
	up.Push("app", "alone", current)
	up.Push("app", "shared", current)
	config := func(pinned upstream.Artifact) string {
		return standIns(up) + fmt.Sprintf("images: [%[1]s:alone@%[2]s, %[1]s:shared@%[2]s, %[1]s:shared]", repo, pinned.Digest())
	}
	a := New(t, config(first)).Synced()
	servesArtifact(t, a, repo, "alone", first)
	servesArtifact(t, a, repo, "shared", current)

	a.Stop()
	up.Untag("app", "shared")
	a.Configure(config(second))
	a.Synced()
	servesArtifact(t, a, repo, "alone", second)
	servesArtifact(t, a, repo, "shared", current)
	servesArtifact(t, a, repo, first.Digest().String(), first)
}
