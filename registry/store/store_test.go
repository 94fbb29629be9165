package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/e2e/upstream"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func image(seed string) upstream.Artifact { return upstream.Image{Seed: seed}.Build() }

func chartOf(name, version string) upstream.Artifact {
	return upstream.ChartArtifact(upstream.Chart{Name: name, Version: version}.Archive(), nil)
}

// put stores an artifact whole, and tags it unless tag is empty.
func put(t *testing.T, s *Store, repo, tag string, a upstream.Artifact, origin Origin) digest.Digest {
	t.Helper()
	for _, child := range a.Children {
		put(t, s, repo, "", child, origin)
	}
	for _, blob := range a.Blobs() {
		must(t, s.PutBlob(t.Context(), blob.Descriptor(), bytes.NewReader(blob.Bytes())))
	}
	m, err := ParseManifest(a.Bytes(), "")
	must(t, err, s.PutManifest(t.Context(), repo, m, origin))
	if tag != "" {
		must(t, s.Tag(t.Context(), repo, tag, m.Digest))
	}
	return m.Digest
}

func contentsOf(t *testing.T, s *Store, repo string) *Contents {
	t.Helper()
	contents, err := s.Contents(t.Context(), repo)
	must(t, err)
	return contents
}

func TestOnlyOneProcessOpensAFolder(t *testing.T) {
	s := openWith(t, openFolder)
	if _, err := openFolder(t.Context(), s.dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second Open gives %v", err)
	}
	leftover := filepath.Join(s.TempDir(), "half a blob")
	must(t, os.WriteFile(leftover, nil, 0o644), s.Close())
	again, err := openFolder(t.Context(), s.dir)
	must(t, err)
	defer again.Close()
	if _, err := os.Stat(leftover); err == nil {
		t.Error("what a killed process left is still there")
	}
}

func TestABlobThatDoesNotMatchLeavesNothing(t *testing.T) {
	s, right := open(t), digest.FromString("right")
	for content, size := range map[string]int64{"wrong": 5, "right and more": 5, "righ": 5, "right": 4, "": -1} {
		err := s.PutBlob(t.Context(), ocispec.Descriptor{Digest: right, Size: size}, strings.NewReader(content))
		has, _ := s.HasBlob(t.Context(), right)
		if left := filesUnder(t, s, tempPath); !errors.Is(err, ErrMismatch) || has || len(left) > 0 {
			t.Errorf("%q as %d bytes: %v, stored: %v, left over: %v", content, size, err, has, left)
		}
	}
}

func TestAnUploadTakesOneRequestAtATimeAndTheirNumberIsBounded(t *testing.T) {
	s, ctx := open(t), t.Context()
	upload, err := s.StartUpload(ctx, "app")
	must(t, err, upload.Append(strings.NewReader("two ")))
	if _, err := s.ResumeUpload(ctx, "app", upload.ID()); !errors.Is(err, ErrUploadBusy) {
		t.Errorf("a second request gets %v", err)
	}
	must(t, upload.Close())

	for i := range maxOpenUploads - 1 {
		s.sessions.release(fmt.Sprint(i))
	}
	if _, err := s.StartUpload(ctx, "app"); !errors.Is(err, ErrTooManyUploads) {
		t.Errorf("one upload too many gets %v", err)
	}
	upload, err = s.ResumeUpload(ctx, "app", upload.ID())
	must(t, err, upload.Append(strings.NewReader("halves")), upload.Commit(ctx, digest.FromString("two halves")))
	upload, err = s.StartUpload(ctx, "app")
	must(t, err, upload.Close())
}

func TestChartsAreFoundByEverySpellingOfTheirVersion(t *testing.T) {
	s := open(t)
	for _, version := range strings.Fields("v1.2.3 1.2.4+b 1.3 2.0.0-rc.1") {
		put(t, s, "web", strings.ReplaceAll(version, "+", "_"), chartOf("web", version), Synced)
	}
	standIn := put(t, s, "web", "1.2.9", chartOf("web", "1.2.9"), Synced)
	must(t, s.UpdateChartRecord(t.Context(), "web", standIn, func(r *ChartRecord) { r.StandInFrom = "parent:1" }))

	contents := contentsOf(t, s, "web")
	if got := fmt.Sprint(contents.Versions(), contents.ListedTags); got != "[2.0.0-rc.1 1.3 1.2.4+b v1.2.3] [1.2.3 1.2.4_b 1.3 1.3.0 2.0.0-rc.1 v1.2.3]" {
		t.Errorf("the versions and tags are %s", got)
	}
	for asked, want := range map[string]string{
		"1.2.3": "v1.2.3", "v1.2.4+b": "1.2.4+b", "1.2.4": "1.2.4+b", "1.2": "1.2.4+b", "1": "1.3", "1.3.0": "1.3", "1.2.9": "1.2.9",
		"1.2.4+c": "", "2": "", "latest": "", "^1": "",
	} {
		got := ""
		if chart := contents.Match(asked); chart != nil {
			got = chart.Metadata.Version
		}
		if got != want {
			t.Errorf("%s finds %q, want %q", asked, got, want)
		}
	}
}

func TestContentKeepsItsStrongestOrigin(t *testing.T) {
	s := open(t)
	for _, origins := range [][3]Origin{{Demanded, Synced, Synced}, {Synced, Demanded, Synced}, {Synced, Pushed, Pushed}, {Pushed, Synced, Pushed}} {
		repo := string(origins[0] + origins[1])
		put(t, s, repo, "", image("a"), origins[0])
		if record, err := s.Record(t.Context(), repo, put(t, s, repo, "", image("a"), origins[1])); err != nil || record.Origin != origins[2] {
			t.Errorf("%s, then %s, gives %s (%v)", origins[0], origins[1], record.Origin, err)
		}
	}
}

func TestNoReadIsStaleAfterAWrite(t *testing.T) {
	s, ctx := open(t), t.Context()
	versions := []digest.Digest{put(t, s, "web", "", chartOf("web", "1.0.0"), Pushed), put(t, s, "web", "", chartOf("web", "2.0.0"), Pushed)}
	done := make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	for range 2 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_, _ = s.Resolve(ctx, "web", "moving")
					_, _ = s.Contents(ctx, "web")
				}
			}
		})
	}
	for i := range 40 {
		want := versions[i%2]
		must(t, s.Tag(ctx, "web", "moving", want))
		if got, _ := s.Resolve(ctx, "web", "moving"); got != want || contentsOf(t, s, "web").Charts[0].Manifest != want {
			t.Fatalf("write %d is not seen", i)
		}
	}
}

func TestCheckFindsEachKindOfDamageAndAFilterIsNone(t *testing.T) {
	index := upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64")
	child, layer := index.Children[0].Digest(), index.Children[0].Layers[0].Digest()
	for want, damage := range map[string]struct{ file, content string }{
		layer.String() + " is missing":      {blobPath(layer), ""},
		"has lost its link":                 {linkPath(layersPath("app"), layer), ""},
		"app has lost its link":             {linkPath(layersPath("app"), layer), "garbage"},
		"lacks the manifest":                {linkPath(revisionsPath("app"), child), ""},
		child.String() + " is missing":      {blobPath(child), ""},
		"the tag app:1 points at no stored": {currentPath("app", "1"), "garbage"},
		"the record of app@":                {recordPath("app", child), "{"},
	} {
		s := open(t)
		put(t, s, "app", "1", index, Synced)
		filtered, err := ParseManifest(image("filtered").Bytes(), "")
		must(t, err, s.PutManifest(t.Context(), "filtered", filtered, Synced))

		spoil(t, s, damage.file, damage.content)
		checked, err := s.Check(t.Context(), nil)
		must(t, err)
		if len(checked.Damage) != 1 || !strings.Contains(checked.Damage[0].Problem, want) || !slices.Equal(checked.Damage[0].Affects, []string{"app:1"}) {
			t.Errorf("%s: the damage is %+v", want, checked.Damage)
		}
		if checked, err = s.Repair(t.Context(), fromArtifact{s, index}, nil); err != nil || len(checked.Damage) > 0 || len(checked.Repaired) != 1 {
			t.Errorf("%s: the repair gives %+v, %v", want, checked, err)
		}
	}
}

// fromArtifact restores the first child of an index.
type fromArtifact struct {
	store *Store
	index upstream.Artifact
}

func (fromArtifact) Origin(string) Origin { return Synced }

func (r fromArtifact) Restore(ctx context.Context, loss Loss) error {
	content := r.index.Children[0].Layers[0].Bytes()
	if loss.Manifest {
		content = r.index.Children[0].Bytes()
	}
	return r.store.PutBlob(ctx, ocispec.Descriptor{Digest: loss.Digest, Size: -1}, bytes.NewReader(content))
}

func TestEvictionGoesByWholeUnitsInOrderOfUse(t *testing.T) {
	s, ctx := open(t), t.Context()
	shared := image("shared")
	needs := func(repo string, d digest.Digest, on string) {
		must(t, s.UpdateChartRecord(ctx, repo, d, func(r *ChartRecord) { r.Dependencies = []Dependency{{Stored: on, Version: "^1"}} }))
	}
	needs("hen", put(t, s, "hen", "1.0.0", chartOf("hen", "1.0.0"), Demanded), "egg")
	needs("egg", put(t, s, "egg", "1.0.0", chartOf("egg", "1.0.0"), Demanded), "hen")
	old := put(t, s, "app", "old", upstream.Index(shared, image("old")), Synced)
	put(t, s, "app", "sha256-"+old.Encoded()+".sig", image("signature"), Synced)
	s.NotePull("app", put(t, s, "app", "new", upstream.Index(shared, image("new")), Synced))

	collected, err := s.Collect(ctx, Policy{Before: time.Now(), MaxSize: 1}, true)
	must(t, err)
	var order []string
	for _, e := range collected.Evicted {
		order = append(order, strings.Join(e.Names, "+"))
	}
	if got := strings.Join(order, " "); got != "egg:1.0.0+hen:1.0.0 app:old app:new" || collected.Size != 0 {
		t.Errorf("the order is %s, leaving %d bytes", got, collected.Size)
	}

	// What is taken up after the plan is made stays, with all that it needs.
	defer s.Hold(old)()
	collected, err = s.Collect(ctx, Policy{Before: time.Now(), MaxSize: 1}, false)
	must(t, err)
	checked, err := s.Check(ctx, nil)
	if must(t, err); len(checked.Damage) > 0 || contentsOf(t, s, "app").Tags["old"] != old || len(contentsOf(t, s, "hen").Tags) > 0 {
		t.Errorf("after evicting %+v, the damage is %+v", collected.Evicted, checked.Damage)
	}
}

func TestAnOldRegistrysSchema1ImageKeepsItsLayers(t *testing.T) {
	s, ctx, layer := open(t), t.Context(), image("old").Layers[0]
	raw := []byte(`{"schemaVersion":1,"fsLayers":[{"blobSum":"` + layer.Digest() + `"}]}`)
	d := digest.FromBytes(raw)
	must(t, s.PutBlob(ctx, layer.Descriptor(), bytes.NewReader(layer.Bytes())), s.LinkBlob(ctx, "old", layer.Digest()),
		s.PutBlob(ctx, ocispec.Descriptor{Digest: d, Size: -1}, bytes.NewReader(raw)), s.link(ctx, revisionsPath("old"), d, d))
	if collected, err := s.Collect(ctx, Policy{Before: time.Now()}, false); err != nil || collected.Blobs > 0 {
		t.Errorf("the collector took %+v (%v)", collected, err)
	}
}

func FuzzParseManifest(f *testing.F) {
	f.Add(image("a").Bytes())
	f.Add(upstream.Index(chartOf("a", "1.0.0")).Bytes())
	f.Add([]byte(`{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json","manifests":null}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, err := ParseManifest(raw, "")
		if err != nil {
			return
		}
		// The media type becomes a header, and each digest a path.
		if !strings.HasPrefix(m.Descriptor().MediaType, "application/vnd.") || m.Digest != digest.FromBytes(raw) || m.IsIndex() && m.IsChart() {
			t.Fatalf("%+v", m)
		}
		for _, d := range m.Digests() {
			if !strings.HasPrefix(blobPath(d), blobsPath+"/sha") {
				t.Fatalf("%s leads to %s", d, blobPath(d))
			}
		}
	})
}
