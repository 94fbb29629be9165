package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

// rehearseMove points app:1 at an image, and expects the rehearsal to serve that.
func rehearseMove(t *testing.T, r *store.Rehearsal, image upstream.Artifact) {
	t.Helper()
	ctx := t.Context()
	for _, blob := range image.Blobs() {
		must(t, r.Store.PutBytes(ctx, blob.Digest(), blob.Bytes()))
	}
	m, err := store.ParseManifest(image.Bytes(), "")
	must(t, err)
	_, err = r.Store.Commit(ctx, store.Publication{Repo: "app", Manifest: m, Origin: store.Imported, Tags: []store.Tag{{Name: "1"}}, Import: &store.Import{}})
	must(t, err)
	contents, err := r.Store.Contents(ctx, "app")
	must(t, err, r.Store.Blobs.Verify(ctx, "app", image.Layers[0].Digest()))
	expectEqual(t, "the rehearsal's tag", contents.Tags["1"], image.Digest())
}

func TestARehearsalSeesItsOwnWritesAndTheStoreDoesNot(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := storetest.Open(t)
	old := storetest.Image("old")
	next := storetest.Image("next")
	s.Put("app", "1", old, store.Pushed)
	s.Put("app", "stays", old, store.Pushed)
	damaged := storetest.BlobPath(next.Layers[0].Digest())
	s.Spoil(damaged, "other bytes")
	before := s.FilesUnder("/")

	r, err := s.Rehearse()
	must(t, err)
	rehearseMove(t, r, next)
	stays, err := r.Store.Tags.Resolve(ctx, "app", "stays")
	must(t, err)
	expectEqual(t, "the other tag", stays, old.Digest())
	layer, err := r.Store.Blobs.Open(ctx, "app", old.Layers[0].Digest())
	must(t, err)
	size, err := layer.Seek(0, io.SeekEnd)
	must(t, err, layer.Close(), r.Close())
	expectEqual(t, "the size of a stored layer", size, old.Layers[0].Descriptor().Size)

	expectEqual(t, "the files", s.FilesUnder("/"), before)
	expectEqual(t, "the tag", s.ReadFile(storetest.TagPath("app", "1")), old.Digest().String())
	expectEqual(t, "the damaged blob", s.ReadFile(damaged), "other bytes")
}

func TestARehearsalReadsAnOmittedBlobFromItsSourceOnce(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r, err := storetest.Open(t).Rehearse()
	must(t, err)
	defer r.Close()
	layer := storetest.Image("app").Layers[0]
	var reads int
	end := r.Omit(func(context.Context) (io.ReadCloser, error) {
		reads++
		return io.NopCloser(bytes.NewReader(layer.Bytes())), nil
	})
	if err := r.Store.PutBlob(ctx, layer.Descriptor(), bytes.NewReader(layer.Bytes()[1:])); !errors.Is(err, store.ErrMismatch) {
		t.Errorf("wrong bytes gave %v", err)
	}
	must(t, r.Store.PutBlob(ctx, layer.Descriptor(), bytes.NewReader(layer.Bytes())))
	end()
	_, err = r.Store.Blobs.Check(ctx, store.AnyRepo, layer.Descriptor())
	must(t, err)
	expectEqual(t, "the reads for a size", reads, 0)
	must(t, r.Store.Blobs.Verify(ctx, store.AnyRepo, layer.Digest()), r.Store.Blobs.Verify(ctx, store.AnyRepo, layer.Digest()))
	expectEqual(t, "the reads for its bytes", reads, 1)
}

func TestARehearsalNeitherMakesNorMigratesAFolder(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	absent := filepath.Join(t.TempDir(), "data")
	old := formatOneFolder(t)
	for _, dir := range []string{absent, old.Dir} {
		r, err := store.OpenRehearsal(ctx, &config.Config{Data: dir})
		must(t, err)
		rehearseMove(t, r, storetest.Image("next"))
		if err := r.CheckRoom(1 << 62); !errors.Is(err, store.ErrFull) {
			t.Errorf("too much for any disk gave %v", err)
		}
		must(t, r.CheckRoom(1), r.Close())
	}
	if _, err := os.Stat(absent); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder that was not there gives %v", err)
	}
	expectEqual(t, "the format", old.ReadFile(formatFile), firstFormat)
	storetest.OpenFolder(t, old.Dir)
	if _, err := store.OpenRehearsal(ctx, &config.Config{Data: old.Dir}); !errors.Is(err, store.ErrLocked) {
		t.Errorf("an open folder gave %v", err)
	}
}
