package maintain_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

func openDamage(t *testing.T, s *storetest.Store) []store.Damaged {
	t.Helper()
	open, err := s.Damage.Open(t.Context())
	storetest.Must(t, err)
	return open
}

// rot spoils a stored file, and has the store find that.
func rot(t *testing.T, s *storetest.Store, d digest.Digest) {
	t.Helper()
	s.Spoil(storetest.BlobPath(d), "rotten")
	if err := s.Blobs.Rehash(t.Context(), d, io.Discard); !errors.Is(err, store.ErrDamaged) {
		t.Fatalf("the rehash gives %v", err)
	}
}

// mend tries with no source, and so fails at each file.
func mend(t *testing.T, s *storetest.Store) error {
	planned, err := maintain.PlanMending(t.Context(), s.Store, storetest.NoSource{})
	for _, file := range planned {
		if err := file.Run(t.Context()); !errors.Is(err, maintain.ErrNoSource) {
			t.Errorf("mending %s gives %v", file.Digest, err)
		}
	}
	return err
}

func TestTheScrubGoesOnPastAFileThatItCannotOpen(t *testing.T) {
	dir := t.TempDir()
	s := storetest.OpenFolder(t, dir)
	image := storetest.Image("app")
	s.Put("app", "1", image, store.Pushed)
	all := slices.Sorted(slices.Values([]digest.Digest{image.Digest(), image.Config.Digest(), image.Layers[0].Digest()}))
	first := filepath.Join(dir, storetest.BlobPath(all[0]))
	storetest.Must(t, os.Remove(first), os.Symlink(first, first))
	s.Spoil(storetest.BlobPath(all[2]), "rotten")
	var unread []digest.Digest
	storetest.Must(t, maintain.Scrub(t.Context(), s.Store, "", 1<<30, func(blob maintain.Scrubbed) {
		if blob.Err != nil {
			unread = append(unread, blob.Digest)
		}
	}))
	if open := openDamage(t, s); !slices.Equal(unread, all[:1]) || len(open) != 1 || open[0].Digest != all[2] {
		t.Errorf("it could not read %v, and found %v", unread, open)
	}
}

func TestAChartIsListedAgainOnceItsConfigIsRestored(t *testing.T) {
	s := storetest.Open(t)
	web := storetest.Chart("web", "1.0.0")
	s.Put("web", "1.0.0", web, store.Imported)
	rot(t, s, web.Config.Digest())
	s.Reread()
	if contents := s.ContentsOf("web"); len(contents.Charts) > 0 || !errors.Is(contents.UnreadableWithin("^1"), store.ErrDamaged) {
		t.Errorf("it holds %+v", contents)
	}
	s.Spoil(storetest.BlobPath(web.Config.Digest()), string(web.Config.Bytes()))
	s.ExpectSound()
	if len(s.ContentsOf("web").Charts) != 1 {
		t.Error("it is not listed")
	}
}

func TestTheScrubKeepsItsRateAndGoesOnWhereItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.OpenFolder(t, t.TempDir())
		image := upstream.Image{Seed: "app", Layers: 4, LayerSize: 1 << 20}.Build()
		s.Put("app", "1", image, store.Pushed)
		s.Spoil(storetest.BlobPath(image.Config.Digest()), "rotten")
		scrub := func(after digest.Digest) (read []digest.Digest) {
			storetest.Must(t, maintain.Scrub(t.Context(), s.Store, after, 1<<20, func(blob maintain.Scrubbed) { read = append(read, blob.Digest) }))
			return read
		}

		began := time.Now()
		all := scrub("")
		if took := time.Since(began); len(all) != 6 || took < 3*time.Second || took > 5*time.Second {
			t.Errorf("%d files of 4 MiB in all took %s at 1 MiB/s", len(all), took)
		}
		if open := openDamage(t, s); len(open) != 1 || open[0].Digest != image.Config.Digest() {
			t.Errorf("it found %v", open)
		}
		if rest := scrub(all[1]); !slices.Equal(rest, all[2:]) {
			t.Errorf("after %s it read %v", all[1], rest)
		}
	})
}

func TestMendingDropsNoNameAndMovesNoOnlyCopy(t *testing.T) {
	s := storetest.Open(t)
	image := storetest.Image("mine")
	s.Put("mine", "1", image, store.Pushed)
	rot(t, s, image.Digest())
	rot(t, s, image.Layers[0].Digest())
	storetest.Must(t, mend(t, s))
	if open := openDamage(t, s); len(open) != 2 {
		t.Errorf("on record is %v", open)
	}

	// They come back from a backup.
	s.Spoil(storetest.BlobPath(image.Digest()), string(image.Bytes()))
	s.Spoil(storetest.BlobPath(image.Layers[0].Digest()), string(image.Layers[0].Bytes()))
	storetest.Must(t, mend(t, s))
	if open := openDamage(t, s); len(open) > 0 || s.ContentsOf("mine").Tags["1"] != image.Digest() {
		t.Errorf("the tag is gone, or on record is %v", open)
	}
	s.ExpectSound()
}

func TestDamageGoesOffTheRecordWithTheImageThatNeededIt(t *testing.T) {
	for how, clear := range map[string]func(*storetest.Store) error{
		"mending": func(s *storetest.Store) error { return mend(t, s) },
		"repair": func(s *storetest.Store) error {
			_, err := maintain.Repair(t.Context(), s.Store, storetest.NoSource{}, nil)
			return err
		},
		"gc": func(s *storetest.Store) error {
			_, err := maintain.Collect(t.Context(), s.Store, maintain.Policy{Before: time.Now()})
			return err
		},
	} {
		s := storetest.OpenFolder(t, t.TempDir())
		image := storetest.Image("mine")
		s.Put("mine", "1", image, store.Pushed)
		rot(t, s, image.Layers[0].Digest())
		storetest.Must(t, s.DeleteManifest(t.Context(), "mine", image.Digest()), clear(s))
		if open := openDamage(t, s); len(open) > 0 {
			t.Errorf("after %s, on record is %v", how, open)
		}
	}
}
