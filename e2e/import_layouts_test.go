package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func cosignSignature(payload string) upstream.Artifact {
	layer := upstream.NewBlob("application/vnd.dev.cosign.simplesigning.v1+json", []byte(payload))
	return upstream.Manifest{Layers: []upstream.Blob{layer}}.Build()
}

// hauler is in no package registry, so this follows its pkg/store and cmd/hauler/cli/store/save.go.
// Version 1 has the kinds of cosign, and version 2 its own.
func TestImportTakesAHaul(t *testing.T) {
	t.Parallel()
	index, old := upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"), upstream.Image{Seed: "old"}.Build()
	signature, attestation, sbom, stray := cosignSignature("sig"), cosignSignature("att"), cosignSignature("sbom"), cosignSignature("stray")
	referrer := upstream.Referrer(index, "application/vnd.dev.sigstore.bundle.v0.3+json", "{}")
	archive := upstream.Chart{Name: "web", Version: "1.0.0+b"}.Archive()
	chart := upstream.ChartArtifact(archive, nil)
	file := upstream.Manifest{Layers: []upstream.Blob{upstream.NewBlob("application/vnd.content.hauler.file.layer.v1", []byte("echo"))}}.Build()
	for _, tool := range Args("dev.cosignproject.cosign dev.hauler") {
		entry := func(kind, registry, name string, content upstream.Artifact) indexEntry {
			e := refNamed(name, content)
			e.annotations["kind"] = tool + "/" + kind
			if registry != "" {
				e.annotations["io.containerd.image.name"] = registry + "/" + name
			}
			return e
		}
		haul := packZstd(packFiles(slices.Concat(packedIndex(
			entry("sigs", "quay.io", "team/app:1", signature),
			entry("imageIndex", "quay.io", "team/app:1", index),
			entry("image", "index.docker.io", "team/app:1", old),
			entry("atts", "quay.io", "team/app:1", attestation),
			entry("sboms", "quay.io", "team/app:1", sbom),
			entry("referrers/"+referrer.Digest().Encoded(), "quay.io", "team/app:1", referrer),
			entry("sigs", "quay.io", "team/removed:1", stray),
			entry("image", "quay.io", "team/pinned@"+index.Digest().String(), index.Children[0]),
			entry("image", "", "library/old:1", old),
			entry("image", "", "hauler/web:1.0.0-b", chart),
			entry("image", "", "hauler/install.sh:latest", file),
			entry("image", "", "hauler/.env:latest", cosignSignature("env")),
		), savedList(savedAs(index.Children[0], "quay.io/team/app:1"), savedAs(index.Children[1], "quay.io/team/app:1")))...))

		a := New(t, "offline: true").Start()
		third := len(haul) / 3
		a.Write("haul.tar.zst.001", haul[:third])
		a.Exit(1, Args("import haul.tar.zst.001"), "ends early")
		a.Write("haul.tar.zst.003", haul[2*third:])
		a.Exit(1, Args("import haul.tar.zst.001"), "haul.tar.zst.002 is missing")
		a.Write("haul.tar.zst.002", haul[third:2*third])
		a.Exit(0, Args("import haul.tar.zst.001"), "1 chart (1 new), 5 images (5 new)",
			stray.Digest().String()+" is not imported", "hauler/.env", "cannot be pulled by that name")

		expectRepositories(t, a, "docker.io/team/app hauler/install.sh hauler/web library/old quay.io/team/app quay.io/team/pinned")
		expectImported(t, a, "quay.io/team/app", "1", index)
		expectImported(t, a, "quay.io/team/app", index.ReferrersTag()+".sig", signature)
		expectImported(t, a, "quay.io/team/app", index.ReferrersTag()+".att", attestation)
		expectImported(t, a, "quay.io/team/app", index.ReferrersTag()+".sbom", sbom)
		Contains(t, a.Get("/v2/quay.io/team/app/referrers/"+index.Digest().String()), referrer.Digest().String())
		expectImported(t, a, "hauler/install.sh", "latest", file)
		expectImported(t, a, "hauler/web", "1.0.0_b", chart)
		expectImported(t, a, "hauler/web", "1.0.0-b", chart)
		Contains(t, a.Get("/hauler/index.yaml"), "web-1.0.0")
		a.Run("verify")
	}
}

// Bazel cannot run without a network, so this follows image.sh and tarball.sh.tpl in rules_oci's oci/private.
func TestImportTakesTheOutputsOfRulesOCI(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	image, base := upstream.Image{Seed: "app", Layers: 2}.Build(), upstream.Image{Seed: "app"}.Build()
	link := func(name, target string) {
		t.Helper()
		name = filepath.Join(a.Dir, name)
		_ = os.Remove(name) // it may not be there
		if err := os.Symlink(target, name); err != nil {
			t.Fatal(err)
		}
	}
	for _, f := range slices.Concat(packedIndex(indexEntry{Artifact: image}), packedBlobs(base)) {
		a.Write("bin/image/"+f.name, f.content)
	}
	link("bin/image/"+packedBlobs(image)[3].name, "../../../layer.tar.gz")
	const importImage = "import bin/image --name registry.example/app:1"
	a.Exit(1, Args(importImage), "a link to a file that is not there")
	a.Write("bin/layer.tar.gz", []byte("another file"))
	a.Exit(1, Args(importImage), "does not match that digest")
	a.Write("bin/layer.tar.gz", image.Layers[1].Bytes())
	a.Exit(1, Args("import bin/image"), "no name", "--name REPOSITORY:TAG")
	a.Exit(0, Args(importImage), "1 image", base.Digest().String()+" is not imported")
	expectImported(t, a, "registry.example/app", "1", image)

	a.Write("bin/index.json", a.Read("bin/image/index.json"))
	link("bin/image/index.json", "../index.json")
	a.Exit(1, Args(importImage), "is a link")

	saved, files := savedAs(image, "registry.example/loaded:1"), packedBlobs(image)[1:]
	for i := range saved.Layers {
		saved.Layers[i] += ".tar.gz"
		files[i+1].name += ".tar.gz"
	}
	a.Write("docker.tar", packFiles(append(files, savedList(saved)...)...))
	importQuietly(t, a, "docker.tar")
	expectImage(t, a, "registry.example/loaded", "1", image)

	index := upstream.Image{Seed: "multi"}.Index("linux/amd64", "linux/arm64")
	a.Write("untagged.tar", packFiles(append(packedBlobs(index), packedIndex()...)...))
	importQuietly(t, a, "untagged.tar --name registry.example/multi:1")
	expectImported(t, a, "registry.example/multi", "1", index)
}

// oras backup, which is newer than the oras in the cluster tests, writes bare tags (cmd/oras/root/backup.go).
func TestImportPutsSignaturesBesideTheirImages(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	one, two := upstream.Image{Seed: "one"}.Index("linux/amd64", "linux/arm64"), upstream.Image{Seed: "two"}.Build()
	signature, sbom := cosignSignature("one"), upstream.Referrer(one.Children[1], "application/spdx+json", "{}")
	ofSBOM := upstream.Referrer(sbom, "application/vnd.dev.sigstore.bundle.v0.3+json", "signed")
	layout := func(nameOne, nameTwo string) []packedFile {
		return append(packedBlobs(ofSBOM), packedIndex(
			refNamed(one.ReferrersTag()+".sig", signature), indexEntry{Artifact: sbom}, indexEntry{Artifact: one.Children[1]},
			refNamed(nameOne, one), refNamed(nameTwo, two),
		)...)
	}
	a.Write("backup.tar", packFiles(layout("1.0", "2.0")...))
	a.Exit(1, Args("import backup.tar"), `only the tag "1.0"`)
	importQuietly(t, a, "backup.tar --name registry.example/backup", "2 images")

	inFolder := layout("registry.example/named:1.0", "registry.example/other")
	for i := range inFolder {
		inFolder[i].name = "saved/" + inFolder[i].name
	}
	a.Write("named.tgz", packGzip(packFiles(inFolder...)))
	importQuietly(t, a, "named.tgz", "2 images")

	expectRepositories(t, a, "registry.example/backup registry.example/named registry.example/other")
	expectImported(t, a, "registry.example/backup", "2.0", two)
	expectImported(t, a, "registry.example/other", "latest", two)
	for _, repo := range Args("registry.example/backup registry.example/named") {
		expectImported(t, a, repo, "1.0", one)
		expectImported(t, a, repo, one.ReferrersTag()+".sig", signature)
		for subject, referrer := range map[*upstream.Artifact]upstream.Artifact{&one.Children[1]: sbom, &sbom: ofSBOM} {
			listed := Decode[ocispec.Index](t, a.Get("/v2/"+repo+"/referrers/"+subject.Digest().String()))
			if len(listed.Manifests) != 1 || listed.Manifests[0].Digest != referrer.Digest() {
				t.Errorf("in %s, %s has the referrers %+v", repo, subject.Digest(), listed.Manifests)
			}
		}
	}
}

// go-containerregistry's layout.Write makes an image's index the layout's index.json.
func TestImportTakesALayoutThatIsOneImagesIndex(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	index := upstream.Image{Seed: "multi"}.Index("linux/amd64", "linux/arm/v6", "linux/arm/v7")
	a.Write("index.tar", packFiles(append(packedBlobs(index)[1:], packedFile{name: "index.json", content: index.Bytes()})...))
	importQuietly(t, a, "index.tar --name registry.example/multi:1", "1 image")
	expectImported(t, a, "registry.example/multi", "1", index)

	other := upstream.Image{Seed: "other"}.Build()
	a.Write("two.tar", packFiles(packedIndex(indexEntry{Artifact: index.Children[0]}, indexEntry{Artifact: other})...))
	a.Exit(1, Args("import two.tar --name registry.example/two:1"), "two of its images")
}

func TestImportTagsAChartSoThatHelmFindsIt(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	chart := upstream.ChartArtifact(bareChart("web", "1.0.0+b"), nil)
	a.Write("tagged.tar", packFiles(packedIndex(refNamed("1.0.0+b", chart))...))
	importQuietly(t, a, "tagged.tar --name registry.example/tagged/web")
	a.Write("named.tar", packFiles(packedIndex(refNamed("registry.example/named/web:1.0.0+b", chart))...))
	importQuietly(t, a, "named.tar")

	a.Write("bare.tar", packFiles(packedIndex(indexEntry{Artifact: chart})...))
	a.Exit(0, Args("import bare.tar --name registry.example/given/web"), "by its digest alone", "--name REPOSITORY:1.0.0+b")
	importQuietly(t, a, "bare.tar --name registry.example/given/web:1.0.0+b")
	for _, folder := range Args("tagged named given") {
		expectImported(t, a, "registry.example/"+folder+"/web", "1.0.0_b", chart)
	}
}
