package e2e

import (
	"bytes"
	"net/http"
	"slices"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestImportTakesOtherToolsArchives(t *testing.T) {
	t.Parallel()
	a, crane := New(t, "offline: true"), NewClient(t, "crane")
	image := func(seed string) upstream.Artifact { return upstream.Image{Seed: seed}.Build() }
	multi, old := upstream.Image{Seed: "multi"}.Index("linux/amd64", "linux/arm64"), image("old")
	sbom := upstream.Referrer(multi, "application/spdx+json", "{}")

	a.Write("layout.tar", packFiles(packedLayout(map[string]upstream.Artifact{"nginx:1": multi, "": sbom})...))
	a.Exit(0, Args("import layout.tar"), "imported image docker.io/library/nginx:1", "1 image (1 new)")
	a.Start()
	a.Exit(0, []string{"import", a.Write("k3s.tar.zst", packZstd(packImage("registry.example:8443/pause:3", image("zstd"))))})
	a.Exit(0, []string{"import", a.Write("old.tgz", packGzip(packFiles(packedDockerSave("team/old:2", old)...)))})
	a.Exit(0, []string{"import", a.Write("local.tar", packImage("localhost/mine:1", image("local")))})
	for _, f := range packedLayout(map[string]upstream.Artifact{"v7": image("folder")}) {
		a.Write("folder/"+f.name, f.content)
	}
	a.Exit(1, Args("import folder"), `only the tag "v7"`, "--name")
	a.Exit(2, Args("import folder --name Bad//name"), "--name")
	a.Exit(0, Args("import folder --name registry.example/folder"))
	a.Write("nameless.tar", packImage("", image("nameless")))
	a.Exit(1, Args("import nameless.tar"), "no name", "--name REPOSITORY:TAG")
	report := Decode[Report](t, a.Run(Args("import nameless.tar --json --name "+a.Host+"/team/app:1")...))
	if len(report.Images) != 1 || !report.Images[0].New || report.Images[0].Digest != image("nameless").Digest().String() {
		t.Errorf("the report has %+v", report.Images)
	}

	expectImported(t, a, "docker.io/library/nginx", "1", multi)
	expectImported(t, a, "registry.example_8443/pause", "3", image("zstd"))
	expectImported(t, a, "mine", "1", image("local"))
	expectImported(t, a, "registry.example/folder", "v7", image("folder"))
	expectImported(t, a, "team/app", "1", image("nameless"))
	Contains(t, a.Get("/v2/docker.io/library/nginx/referrers/"+multi.Digest().String()), sbom.Digest().String())
	Contains(t, a.Get("/v2/docker.io/team/old/manifests/2"), old.Config.Digest().String())
	crane.Run("export", a.Host+"/docker.io/team/old:2", "old-root.tar")
	crane.Run("pull", a.Host+"/mine:1", "crane.tar")
	a.Exit(0, []string{"import", "--force", crane.Dir + "/crane.tar"}, a.Host+"/mine:1")
	crane.Run("validate", "--remote", a.Host+"/mine:1")
	a.Exit(0, Args("verify"), "6 images are complete")

	if got := a.Do(http.MethodDelete, "/v2/team/app/manifests/"+image("nameless").Digest().String(), ""); got.Status != http.StatusAccepted {
		t.Fatalf("%+v", got)
	}
	a.Exit(0, Args("verify"), "5 images are complete")
	a.Exit(0, Args("check"), "0 faults")
	a.Exit(2, Args("import absent.tar"), "there is no file")
}

func TestImportServesAChartArchiveByteForByte(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true").Start()
	chart := upstream.Chart{Name: "web", Version: "1.0.0+b", Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "https://charts.example"}}}
	first := chart.Archive()
	a.Write("web.tgz.prov", []byte("signed"))
	a.Exit(0, []string{"import", a.Write("web.tgz", first)}, "imported chart web 1.0.0+b")
	chart.Files = map[string]string{"README.md": "changed"}
	a.Exit(0, []string{"import", "--force", a.Write("again.tgz", chart.Archive())}, "keeps the first", "(0 new)")
	if a.Get("/charts/web-1.0.0+b.tgz") != string(first) || a.Get("/charts/web-1.0.0+b.tgz.prov") != "signed" {
		t.Error("the chart's bytes have changed")
	}
	Contains(t, a.Get("/charts/index.yaml"), "web-1.0.0")
	a.Exit(1, Args("verify"), "chart web 1.0.0+b: dependency db 1.0.0: not in the store")
}

func TestImportTakesOnePlatformOfAnIndex(t *testing.T) {
	t.Parallel()
	index := upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64", "linux/s390x")
	files := packedLayout(map[string]upstream.Artifact{"app:1": index})
	files = withoutPacked(files, slices.Concat(packedBlobs(index.Children[1]), packedBlobs(index.Children[2])[2:])...)
	a := New(t, "offline: true")
	a.Write("none.tar", packFiles(withoutPacked(files, packedBlobs(index.Children[0])[2])...))
	a.Exit(1, Args("import none.tar"), index.Children[0].Layers[0].Digest().String(), "save it again")
	a.Exit(0, []string{"import", a.Write("one.tar", packFiles(files...))}, "only linux/amd64 is here, of the 3 platforms")
	a.Exit(0, Args("verify --strict"), "1 image are complete")
	a.Exit(0, Args("check"), "0 faults")
	a.Configure("platforms: [linux/amd64]")
	a.Exit(0, Args("verify --strict"))
	a.Configure("platforms: [linux/arm64]")
	a.Exit(1, Args("verify"), "linux/arm64")
	a.Configure("offline: true")
	loseImported(t, a, index.Children[0].Layers[0].Digest())
	a.Exit(1, Args("verify"), index.Children[0].Layers[0].Digest().String(), "import it again")
	a.Run("import", "one.tar")
	a.Run("verify")
}

func TestImportRefusesUnsafeAndDamagedArchives(t *testing.T) {
	t.Parallel()
	image := upstream.Image{Seed: "app"}.Build()
	files, saved := packedLayout(map[string]upstream.Artifact{"app:1": image}), packedDockerSave("app:1", image)
	whole := packFiles(files...)
	with := func(f packedFile) []byte { return packFiles(append(slices.Clone(files), f)...) }
	lying := upstream.Raw(image.Descriptor().MediaType, bytes.Replace(image.Bytes(), []byte(`"size":`), []byte(`"size":1`), 1))
	lying.Config, lying.Layers = image.Config, image.Layers
	saved[0].content = withFlippedByte(saved[0].content, 600)
	zipped := packGzip(whole)
	tests := map[string]struct {
		file []byte
		want string
	}{
		"parent":      {with(packedFile{name: "blobs/../../x"}), "leads out of the archive"},
		"absolute":    {with(packedFile{name: "/x"}), "leads out of the archive"},
		"link":        {with(packedFile{name: "blobs/x", link: "../index.json"}), "is a link"},
		"layer-link":  {with(packedFile{name: saved[1].name, link: "../../outside"}), "is a link"},
		"flipped":     {withFlippedByte(whole, 520), "does not match that digest"},
		"saved-layer": {packFiles(saved...), "does not match the image's config"},
		"size":        {packImage("app:1", lying), "a size of"},
		"cut":         {whole[:len(whole)/2], "ends early"},
		"no-trailer":  {whole[:len(whole)-1024], "ends early"},
		"cut-gzip":    {zipped[:len(zipped)-3], "ends early"},
		"cut-zstd":    {packZstd(whole)[:900], "ends early"},
		"checksum":    {withFlippedByte(zipped, len(zipped)-6), "cannot be unpacked"},
		"reserved":    {packImage("localhost/original/app:1", image), "reserved"},
		"other":       {packFiles(packedFile{name: "notes", content: []byte("hello")}), "no Atoll bundle"},
	}
	a := New(t, "offline: true").Start()
	for name, test := range tests {
		t.Log(a.Exit(1, []string{"import", a.Write(name, test.file)}, test.want).Output())
	}
	if status := a.Status(); len(status.Images) > 0 {
		t.Errorf("the store serves %v", status.Images)
	}
}

func TestImportedImagesAreNeitherRefreshedNorEvicted(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("library/app", "1", upstream.Image{Seed: "upstream's"}.Build())
	a := New(t, "onDemand: [docker.io]\ntagTTL: 1ms\ngc: {grace: 1ms, maxSize: 1B}", standIns(up)).Start()
	first, second := upstream.Image{Seed: "first"}.Build(), upstream.Image{Seed: "second"}.Build()
	a.Run("import", a.Write("first.tar", packImage("app:1", first)))
	a.Exit(0, []string{"import", a.Write("second.tar", packImage("app:1", second))}, "moved docker.io/library/app:1 from "+first.Digest().String())
	a.Exit(0, Args("import first.tar"), "it stays at "+second.Digest().String(), "--force")
	a.Try("gc")
	expectImported(t, a, "docker.io/library/app", "1", second)
	expectImported(t, a, "docker.io/library/app", first.Digest().String(), first)
	if n := len(up.Requests()); n > 0 {
		t.Errorf("the upstream got %d requests", n)
	}
}
