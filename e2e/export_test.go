package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// exportedTar is a bundle as any tar reader sees it.
type exportedTar struct {
	entries map[string]string
	record  struct {
		Manifests []struct {
			Repo    string
			Digest  digest.Digest
			Partial bool
			Tags    []struct{ Name, MovedAt string }
		}
		Assumes []struct{ Repo, Tag string }
	}
}

func readExported(t *testing.T, content []byte) (b exportedTar) {
	t.Helper()
	b.entries = map[string]string{}
	for archive := tar.NewReader(bytes.NewReader(content)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if _, twice := b.entries[header.Name]; twice {
			t.Errorf("%s is in the bundle twice", header.Name)
		}
		entry, err := io.ReadAll(archive)
		if err != nil {
			t.Fatal(err)
		}
		b.entries[header.Name] = string(entry)
	}
	if err := json.Unmarshal([]byte(b.entries["atoll/bundle.json"]), &b.record); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b exportedTar) hasBlob(d digest.Digest) bool {
	_, ok := b.entries["blobs/sha256/"+d.Encoded()]
	return ok
}

// expectTags checks all of the bundle's tags, less "registry.example/".
func (b exportedTar) expectTags(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, m := range b.record.Manifests {
		for _, tag := range m.Tags {
			got = append(got, strings.TrimPrefix(m.Repo, "registry.example/")+":"+tag.Name)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("the bundle's tags (-want +got):\n%s", diff)
	}
}

// expectComplete checks that the bundle names an artifact in each repository, and holds all its bytes.
func (b exportedTar) expectComplete(t *testing.T, a upstream.Artifact, repos ...string) {
	t.Helper()
	for _, repo := range repos {
		named := false
		for _, m := range b.record.Manifests {
			named = named || m.Repo == "registry.example/"+repo && m.Digest == a.Digest() && !m.Partial
		}
		if !named || !b.hasBlob(a.Digest()) {
			t.Errorf("the bundle lacks %s@%s", repo, a.Digest())
		}
	}
	for _, blob := range a.Blobs() {
		if !b.hasBlob(blob.Digest()) {
			t.Errorf("the bundle lacks blob %s", blob.Digest())
		}
	}
}

func expectNoFileLike(t *testing.T, a *Atoll, pattern string) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(a.Dir, pattern)); len(left) > 0 {
		t.Errorf("these are left: %v", left)
	}
}

func TestExportHoldsTheSelectionWithAllThatBelongsToIt(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	app := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	signature := up.Push("app", app.ReferrersTag()+".sig", seeded("signature"))
	sbom := up.Push("app", "", upstream.Referrer(app.Children[0], "application/spdx+json", "sbom"))
	attestation := up.Push("app", "", upstream.Referrer(sbom, "application/x.attestation", "signed"))
	tool := up.Push("tool", "", upstream.Image{Seed: "tool"}.Index("linux/amd64", "linux/arm64"))
	up.Push("carvel", "1", upstream.CarvelBundle(tool.In("registry.example/tool")))
	up.Push("unselected", "1", seeded("unselected"))
	config := func(more string) []string {
		return []string{`charts: [{repo: "https://charts.example/stable?token=hush", name: shop, images: none}]`,
			"images: [registry.example/app:1, registry.example/carvel:1" + more + "]", standIns(up)}
	}
	a := New(t, config(", registry.example/unselected:1")...)
	a.Exit(1, Args("export site.tar"), "image registry.example/app:1: not in the store", "chart shop", "no bundle was written")
	a.Run("sync")
	a.Configure(append(config(""), "platforms: [linux/amd64]")...)

	planned := Decode[struct{ Size int }](t, a.Run(Args("export site.tar --dry-run --json")...))
	a.Exit(0, Args("export site.tar --dry-run"), "chart charts.example/stable/db:1.4.0", "image registry.example/app:1", "would write")
	expectNoFileLike(t, a, "*site.tar*")
	a.Exit(0, Args("export site.tar"), "3 charts")
	content := a.Read("site.tar")
	if len(content) != planned.Size {
		t.Errorf("the bundle has %d bytes, and the dry run said %d", len(content), planned.Size)
	}
	b := readExported(t, content)
	b.expectTags(t, "app:1", "app:"+app.ReferrersTag()+".sig", "carvel:1", "library/common:2.0.0", "charts.example/stable/db:1.4.0", "charts.example/stable/shop:1.0.0")
	for _, whole := range []upstream.Artifact{app.Children[0], signature, sbom, attestation} {
		b.expectComplete(t, whole, "app")
	}
	b.expectComplete(t, tool, "tool", "carvel")
	b.expectComplete(t, tool.Children[1], "tool", "carvel")
	if arm := app.Children[1]; !b.hasBlob(arm.Digest()) || !b.hasBlob(arm.Config.Digest()) || b.hasBlob(arm.Layers[0].Digest()) {
		t.Error("of a platform that is filtered out, the bundle should hold just the manifest and the config")
	}
	Lacks(t, string(content), "hush", a.Host, "copies", "movedAt")

	twin := New(t, append(config(""), "platforms: [linux/amd64]")...).Synced()
	if twin.Run("export", "site.tar"); !bytes.Equal(twin.Read("site.tar"), content) {
		t.Error("another store with the same selection gave other bytes")
	}
	twin.Exit(1, Args("export nowhere/site.tar"), "nowhere/site.tar: no such file or directory; the running daemon does this work")

	layer := app.Children[0].Layers[0]
	file := filepath.Join(a.Data(), "docker/registry/v2", blobFolder(layer.Digest()), "data")
	if err := os.WriteFile(file, make([]byte, len(layer.Bytes())), 0o644); err != nil {
		t.Fatal(err)
	}
	a.Exit(1, Args("export rotten.tar"), layer.Digest().String()+" no longer matches its digest; run atoll check --repair")
	a.Run("sync")
	loseFromStore(t, a, blobFolder(signature.Layers[0].Digest()))
	a.Exit(1, Args("export rotten.tar"), "its signature or attestation "+signature.Digest().String()+": blob "+signature.Layers[0].Digest().String()+": not in the store")
	expectNoFileLike(t, a, "*rotten*")
}

func TestExportOfTheWholeStoreTakesWhatClientsPulledInFull(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	app := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	glanced := up.Push("glanced", "1", seeded("glanced"))
	up.Script("GET /v2/glanced/blobs/*", upstream.Always, upstream.Status(404))
	up.Script("GET /v2/app/blobs/"+app.Children[1].Layers[0].Digest().String(), upstream.Always, upstream.Status(404))
	shop(up)
	a := New(t, "onDemand: [registry.example, charts.example]", standIns(up)).Start()
	crane := NewClient(t, "crane")
	crane.Run("pull", "--platform", "linux/amd64", a.Host+"/registry.example/app:1", "app.tar")
	crane.Run("push", "app.tar", a.Host+"/team/own:2")
	a.Get("/v2/registry.example/glanced/manifests/1")
	a.Get("/charts.example/stable/shop-1.0.0.tgz")

	a.Exit(0, Args("export site.tar"), "app:1: it is stored only for linux/amd64", "glanced:1: it is left out", "chart shop 1.0.0: verify will fail on the other side: dependency db 1.4.0")
	b := readExported(t, a.Read("site.tar"))
	b.expectTags(t, "app:1", "team/own:2", "charts.example/stable/shop:1.0.0")
	b.expectComplete(t, app.Children[0], "app")
	if b.hasBlob(glanced.Digest()) {
		t.Error("an image with no layers is in the bundle")
	}
	if n := strings.Count(b.entries["atoll/bundle.json"], `"repo":"charts.example/stable/shop"`); n != 1 {
		t.Errorf("the bundle has %d manifests of the chart, want the original alone", n)
	}

	a.Stop()
	far := New(t, "offline: true")
	far.Exit(0, []string{"import", filepath.Join(a.Dir, "site.tar")})
	far.Start()
	crane.Run("pull", "--platform", "linux/amd64", far.Host+"/registry.example/app:1", "again.tar")
	far.Get("/charts.example/stable/shop-1.0.0.tgz")
	far.Exit(1, Args("verify"), "chart shop 1.0.0: dependency db 1.4.0: not in the store", "2 images are complete; 2 failures")
}

func TestADeltaHoldsOnlyWhatTheInventoryLacks(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	var images []string
	for i := range 20 {
		images = append(images, fmt.Sprintf("registry.example/old:%d", i))
		up.Push("old", fmt.Sprint(i), upstream.Image{Seed: fmt.Sprint(i), LayerSize: 50_000}.Build())
	}
	config := func(more ...string) []string {
		return []string{"images: [" + strings.Join(append(more, images...), ", ") + "]", standIns(up)}
	}
	a := New(t, config()...)
	a.Run("sync")
	a.Exit(0, Args("inventory -o far.txt"), "20 names and 60 blobs")
	if a.Run("inventory") != string(a.Read("far.txt")) {
		t.Error("a second inventory differs from the first")
	}
	a.Exit(0, Args("export none.tar --for far.txt"), "0 charts and 0 images; the receiver has 20 more")

	lost, cut := upstream.Image{Seed: "0", LayerSize: 50_000}.Build().Layers[0], upstream.Image{Seed: "1", LayerSize: 50_000}.Build().Layers[0]
	restore := loseFromStore(t, a, blobFolder(lost.Digest()))
	cutFile := filepath.Join("atoll-data/docker/registry/v2", blobFolder(cut.Digest()), "data")
	a.Write(cutFile, cut.Bytes()[:100])
	Lacks(t, a.Run("inventory"), lost.Digest().String(), cut.Digest().String(), "old:0 ")
	restore()
	a.Write(cutFile, cut.Bytes())

	fresh := up.Push("new", "1", upstream.Image{Seed: "new", LayerSize: 1_000_000}.Build())
	up.Push("old", "2", upstream.Image{Seed: "3", LayerSize: 50_000}.Build())
	a.Configure(config("registry.example/new:1")...)
	a.Run("sync")
	a.Run(Args("export delta.tar --for far.txt")...)
	content := a.Read("delta.tar")
	if t.Logf("the delta has %d bytes", len(content)); len(content) > 1_050_000 {
		t.Errorf("the delta for one image of 1 MB has %d bytes", len(content))
	}
	b := readExported(t, content)
	b.expectComplete(t, fresh, "new")
	if n := strings.Count(b.entries["atoll/bundle.json"], `"moves"`); n != 1 || len(b.record.Assumes) != 18 {
		t.Errorf("%d tags have moved and %d are assumed, want 1 and 18", n, len(b.record.Assumes))
	}
}

func TestExportRefusesWrongUse(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true")
	a.Run(Args("inventory -o far.txt")...)
	a.Write("edited.txt", append(a.Read("far.txt"), "wanted manifest ../../etc:1\n"...))
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"export":                                 {2, "export needs FILE"},
		"export -":                               {2, "name a file"},
		"export atoll.yaml":                      {2, "would replace"},
		"export site.tar --wanted":               {2, "name that with --for"},
		"export site.tar --sign=":                {2, "needs the file of a key"},
		"export site.tar --part-size big":        {2, "write it like 4GB"},
		"export site.tar --part-size 1,5GB":      {2, "write it like 4GB"},
		"export site.tar --wanted --for far.txt": {2, "offline: true"},
		"export site.tar --part-size 4":          {1, "give a --part-size of 262 kB or more"},
		"export site.tar --for atoll.yaml":       {1, "it is not an inventory"},
		"export site.tar --for edited.txt":       {1, "edited.txt: line 7: "},
		"export site.tar --sign far.txt":         {1, "far.txt: the file is not PEM"},
		"export site.tar --dry-run":              {0, "it holds nothing to export"},
		"export .":                               {1, "is not a regular file"},
		"inventory --json":                       {2, "with -o"},
		"inventory -o atoll.yaml":                {2, "is the config"},
	} {
		a.Exit(want.code, Args(args), want.text)
	}
	expectNoFileLike(t, a, "*site.tar*")
}
