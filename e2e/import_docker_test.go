package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// The cluster tests have only Docker 20.10. These archives follow the save of Docker 25 and later
// (moby's image/tarexport), and of its containerd store (containerd's core/images/archive).

// savedImage is an entry of Docker's manifest.json.
type savedImage struct {
	Config           string
	RepoTags, Layers []string
}

func savedAs(image upstream.Artifact, tags ...string) savedImage {
	saved := savedImage{Config: "blobs/sha256/" + image.Config.Digest().Encoded(), RepoTags: tags}
	for _, layer := range image.Layers {
		saved.Layers = append(saved.Layers, "blobs/sha256/"+layer.Digest().Encoded())
	}
	return saved
}

func savedList(images ...savedImage) []packedFile {
	content, _ := json.Marshal(images)
	return []packedFile{{name: "manifest.json", content: content}}
}

func containerdNamed(name string, image upstream.Artifact) indexEntry {
	return indexEntry{image, map[string]string{"io.containerd.image.name": name}}
}

// expectImage checks a manifest that Atoll made.
func expectImage(t *testing.T, a *Atoll, repo, tag string, want upstream.Artifact) {
	t.Helper()
	got := Decode[ocispec.Manifest](t, a.Get("/v2/"+repo+"/manifests/"+tag))
	same := func(desc ocispec.Descriptor, layer upstream.Blob) bool {
		return desc.Digest == layer.Digest() && desc.Size == layer.Descriptor().Size
	}
	if got.Config.Digest != want.Config.Digest() || !slices.EqualFunc(got.Layers, want.Layers, same) {
		t.Errorf("%s:%s is %+v, want the config and the layers of %s", repo, tag, got, want.Bytes())
	}
}

func TestImportTakesWhatDockersIndexLeavesOut(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	one, two, three := upstream.Image{Seed: "one"}.Build(), upstream.Image{Seed: "two"}.Build(), upstream.Image{Seed: "three"}.Build()
	oldMetadata := []byte(`{"id":"0a","os":"linux"}`)
	a.Write("saved.tar", packFiles(slices.Concat(
		packedIndex(refNamed("1", one)), packedBlobs(two), packedBlobs(three)[1:],
		savedList(savedAs(one, "one:1", "team/other:2"), savedAs(two), savedAs(three, "three:3")),
		[]packedFile{{name: "blobs/sha256/" + digest.FromBytes(oldMetadata).Encoded(), content: oldMetadata}, {name: "repositories"}},
	)...))

	a.Exit(0, Args("import saved.tar"), "3 images", two.Digest().String()+" is not imported", "--name")
	importQuietly(t, a, "saved.tar --name localhost/two:2", "4 images (1 new)")
	expectImported(t, a, "docker.io/library/one", "1", one)
	expectImported(t, a, "docker.io/team/other", "2", one)
	expectImported(t, a, "two", "2", two)
	expectImage(t, a, "docker.io/library/three", "3", three)
	expectRepositories(t, a, "docker.io/library/one docker.io/library/three docker.io/team/other two")

	a.Write("ids.tar", packFiles(slices.Concat(packedIndex(indexEntry{Artifact: one}), packedBlobs(two), savedList(savedAs(one), savedAs(two)))...))
	a.Exit(1, Args("import ids.tar --name localhost/ids:1"), "two of its images would be ids:1")
	importQuietly(t, a, "ids.tar --name localhost/ids", "ids@"+one.Digest().String(), "ids@"+two.Digest().String())
}

func TestImportServesWhatDockerLoadsWhereItsManifestIsWrong(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	image := upstream.Image{Seed: "app", Layers: 2}.Build()
	withLayers := func(layers ...upstream.Blob) upstream.Artifact {
		return upstream.Manifest{Config: image.Config, Layers: layers}.Build()
	}
	absent := upstream.NewBlob(ocispec.MediaTypeImageLayerGzip, []byte("the registry's"))
	for name, wrong := range map[string]upstream.Artifact{
		"none":     withLayers(),
		"reversed": withLayers(image.Layers[1], image.Layers[0]),
		"absent":   withLayers(image.Layers[0], absent),
	} {
		files := slices.Concat(packedIndex(containerdNamed("app:"+name, wrong)), packedBlobs(image)[1:], savedList(savedAs(image, "app:"+name)))
		files = withoutPacked(files, packedFile{name: "blobs/sha256/" + absent.Digest().Encoded()})
		a.Exit(0, []string{"import", a.Write(name, packFiles(files...))}, "1 image", wrong.Digest().String()+" does not give the layers")
		expectImage(t, a, "docker.io/library/app", name, image)
	}
	a.Run("verify", "--strict")

	a.Write("lost.tar", packFiles(slices.Concat(packedIndex(containerdNamed("app:lost", withLayers())), savedList(savedAs(image, "app:lost")))...))
	a.Exit(1, Args("import lost.tar"), "which it does not hold")
	a.Write("stale.tar", packFiles(slices.Concat(packedIndex(containerdNamed("app:1", image)), savedList(savedImage{Config: "gone.json", RepoTags: Args("gone:1")}))...))
	a.Exit(0, Args("import stale.tar"), "1 image", `"gone:1" is not imported`, `lists "gone.json"`)
}

func TestImportKeepsTheDigestsOfDockersContainerdStore(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	index := upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64")
	signature := cosignSignature("app")
	a.Write("saved.tar", packFiles(slices.Concat(
		packedIndex(
			containerdNamed("docker.io/library/app:1", index),
			containerdNamed(index.Children[0].Config.Digest().String(), index),
			indexEntry{signature, map[string]string{"io.containerd.manifest.subject": index.Digest().String()}},
		),
		savedList(savedAs(index.Children[0], "app:1", index.Children[0].Config.Digest().String())),
	)...))
	importQuietly(t, a, "saved.tar", "1 image")
	expectImported(t, a, "docker.io/library/app", "1", index)
	expectImported(t, a, "docker.io/library/app", index.ReferrersTag()+".sig", signature)
	expectRepositories(t, a, "docker.io/library/app")
}

func TestImportFollowsManifestJSONToAnyEntry(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	image, later := upstream.Image{Seed: "app", Layers: 2}.Build(), upstream.Image{Seed: "later"}.Build()
	a.Write("odd.tar", packFiles(slices.Concat(savedList(savedImage{Config: "./image.json", RepoTags: Args("app:1"), Layers: Args("base.tgz top/diff")}), []packedFile{
		{name: "image.json", content: image.Config.Bytes()},
		{name: "layers/0", content: image.Layers[0].Bytes()}, {name: "base.tgz", link: "layers/0", hard: true},
		{name: "layers/1", content: image.Layers[1].Bytes()}, {name: "top/diff", link: "../layers/1"},
		{name: "notes.txt", content: []byte("hello")},
	})...))
	a.Exit(0, Args("import odd.tar"), `is not imported: "notes.txt"`+"\n")
	expectImage(t, a, "docker.io/library/app", "1", image)

	a.Write("twice.tar", packFiles(slices.Concat(packedBlobs(image), packedBlobs(later), savedList(savedAs(image, "twice:1"), savedAs(later, "twice:1")))...))
	a.Exit(0, Args("import twice.tar"), "it lists docker.io/library/twice:1 twice", "twice@"+image.Digest().String())
	expectImported(t, a, "docker.io/library/twice", "1", later)

	a.Write("loop.tar", packFiles(append(savedList(savedImage{Config: "a"}), packedFile{name: "a", link: "b"}, packedFile{name: "b", link: "a"})...))
	a.Exit(1, Args("import loop.tar"), "which it does not hold")
}
