package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

var must = storetest.Must

func TestOnlyOneProcessOpensAFolder(t *testing.T) {
	s := storetest.OpenFolder(t, t.TempDir())
	if _, err := store.Open(t.Context(), &config.Config{Data: s.Dir}); !errors.Is(err, store.ErrLocked) {
		t.Fatalf("a second Open gives %v", err)
	}
	leftover := filepath.Join(s.Disk.TempDir(), "half a blob")
	must(t, os.WriteFile(leftover, nil, 0o644), s.Close())
	again, err := store.Open(t.Context(), &config.Config{Data: s.Dir})
	must(t, err)
	defer again.Close()
	if _, err := os.Stat(leftover); err == nil {
		t.Error("what a killed process left is still there")
	}
}

func TestABlobThatDoesNotMatchLeavesNothing(t *testing.T) {
	s, right := storetest.Open(t), digest.FromString("right")
	for content, size := range map[string]int64{"wrong": 5, "right and more": 5, "righ": 5, "right": 4, "": -1} {
		err := s.PutBlob(t.Context(), ocispec.Descriptor{Digest: right, Size: size}, strings.NewReader(content))
		_, sizeErr := s.Blobs.Size(t.Context(), store.AnyRepo, right)
		has := !errors.Is(sizeErr, store.ErrNotFound)
		if left := s.FilesUnder("/atoll/tmp"); !errors.Is(err, store.ErrMismatch) || has || len(left) > 0 {
			t.Errorf("%q as %d bytes: %v, stored: %v, left over: %v", content, size, err, has, left)
		}
	}
}

func TestAnUploadTakesOneRequestAtATimeAndTheirNumberIsBounded(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	upload, err := s.Uploads.Start(ctx, "app")
	must(t, err, upload.Append(strings.NewReader("two ")))
	if _, err := s.Uploads.Resume(ctx, "app", upload.ID()); !errors.Is(err, store.ErrUploadBusy) {
		t.Errorf("a second request gets %v", err)
	}
	must(t, upload.Close())

	for i := range store.MaxOpenUploads - 1 {
		s.Uploads.OpenSession(fmt.Sprint(i))
	}
	if _, err := s.Uploads.Start(ctx, "app"); !errors.Is(err, store.ErrTooManyUploads) {
		t.Errorf("one upload too many gets %v", err)
	}
	upload, err = s.Uploads.Resume(ctx, "app", upload.ID())
	must(t, err, upload.Append(strings.NewReader("halves")), upload.Commit(ctx, digest.FromString("two halves")))
	upload, err = s.Uploads.Start(ctx, "app")
	must(t, err, upload.Close())
}

func TestChartsAreFoundByEverySpellingOfTheirVersion(t *testing.T) {
	s := storetest.Open(t)
	for _, version := range strings.Fields("v1.2.3 1.2.4+b 1.3 2.0.0-rc.1") {
		s.Put("web", strings.ReplaceAll(version, "+", "_"), storetest.Chart("web", version), store.Synced)
	}
	fallback := s.Put("web", "1.2.9", storetest.Chart("web", "1.2.9"), store.Synced)
	s.AddToRecord("web", fallback, store.ChartRecord{Repository: "https://charts.example", VendoredIn: "parent:1"})

	contents := s.ContentsOf("web")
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
	s := storetest.Open(t)
	for _, origins := range [][3]store.Origin{{store.PulledThrough, store.Synced, store.Synced}, {store.Synced, store.PulledThrough, store.Synced}, {store.Synced, store.Pushed, store.Pushed}, {store.Pushed, store.Synced, store.Pushed}} {
		repo := string(origins[0] + origins[1])
		s.Put(repo, "", storetest.Image("a"), origins[0])
		if record, err := s.Manifests.Record(t.Context(), repo, s.Put(repo, "", storetest.Image("a"), origins[1])); err != nil || record.Origin != origins[2] {
			t.Errorf("%s, then %s, gives %s (%v)", origins[0], origins[1], record.Origin, err)
		}
	}
}

func TestNoReadIsStaleAfterAWrite(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	versions := []digest.Digest{s.Put("web", "", storetest.Chart("web", "1.0.0"), store.Pushed), s.Put("web", "", storetest.Chart("web", "2.0.0"), store.Pushed)}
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
					_, _ = s.Tags.Resolve(ctx, "web", "moving")
					_, _ = s.Contents(ctx, "web")
				}
			}
		})
	}
	for i := range 40 {
		want := versions[i%2]
		must(t, s.Tag(ctx, "web", "moving", want))
		if got, _ := s.Tags.Resolve(ctx, "web", "moving"); got != want || s.ContentsOf("web").Charts[0].Manifest != want {
			t.Fatalf("write %d is not seen", i)
		}
	}
}

func TestLeasesAreBoundedAndErrOnTheSideOfKeeping(t *testing.T) {
	s, start, first := storetest.Open(t), time.Now(), digest.FromString("first")
	const limit = 100
	s.LimitLeases(limit)
	s.Hold(first)()
	for i := range limit + 1 {
		s.Hold(digest.Digest(fmt.Sprint(i)))()
	}
	if n := s.RememberedLeases(); n > limit || !s.UsedSince(first, start) || s.UsedSince(first, time.Now().Add(time.Second)) {
		t.Errorf("%d leases are kept, or the first is wrong", n)
	}
}

func FuzzParseManifest(f *testing.F) {
	f.Add(storetest.Image("a").Bytes())
	f.Add(upstream.Index(storetest.Chart("a", "1.0.0")).Bytes())
	f.Add([]byte(`{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json","manifests":null}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, err := store.ParseManifest(raw, "")
		if err != nil {
			return
		}
		// The media type becomes a header, and each digest a path.
		if !strings.HasPrefix(m.Descriptor().MediaType, "application/vnd.") || m.Digest != digest.FromBytes(raw) || m.IsIndex() && m.IsChart() {
			t.Fatalf("%+v", m)
		}
		for _, d := range m.Digests() {
			if !strings.HasPrefix(store.BlobPath(d), "/docker/registry/v2/blobs/sha") {
				t.Fatalf("%s leads to %s", d, store.BlobPath(d))
			}
		}
	})
}
