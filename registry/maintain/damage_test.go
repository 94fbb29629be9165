package maintain_test

import (
	"errors"
	"io"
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

func TestTheScrubKeepsItsRateAndGoesOnWhereItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.OpenFolder(t, t.TempDir())
		image := upstream.Image{Seed: "app", Layers: 4, LayerSize: 1 << 20}.Build()
		s.Put("app", "1", image, store.Pushed)
		s.Spoil(storetest.BlobPath(image.Config.Digest()), "rotten")
		scrub := func(after digest.Digest) (read []digest.Digest) {
			storetest.Must(t, maintain.Scrub(t.Context(), s.Store, after, 1<<20, func(d digest.Digest, _ int64) { read = append(read, d) }))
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
	storetest.Must(t, maintain.Mend(t.Context(), s.Store, storetest.NoSource{}))
	if open := openDamage(t, s); len(open) != 2 {
		t.Errorf("on record is %v", open)
	}

	// They come back from a backup.
	s.Spoil(storetest.BlobPath(image.Digest()), string(image.Bytes()))
	s.Spoil(storetest.BlobPath(image.Layers[0].Digest()), string(image.Layers[0].Bytes()))
	storetest.Must(t, maintain.Mend(t.Context(), s.Store, storetest.NoSource{}))
	if open := openDamage(t, s); len(open) > 0 || s.ContentsOf("mine").Tags["1"] != image.Digest() {
		t.Errorf("the tag is gone, or on record is %v", open)
	}
	s.ExpectSound()
}

func TestDamageGoesOffTheRecordWithTheImageThatNeededIt(t *testing.T) {
	for how, clear := range map[string]func(*storetest.Store) error{
		"mending": func(s *storetest.Store) error { return maintain.Mend(t.Context(), s.Store, storetest.NoSource{}) },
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
