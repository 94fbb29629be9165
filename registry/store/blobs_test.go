package store_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestBlobsOfEverySizeComeBackFromAnyOffset(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	for _, size := range []int{0, 1, store.MaxBufferedBlob, store.MaxBufferedBlob + 1, 11 << 20} {
		content := noise(size)
		d := digest.FromBytes(content)
		must(t, s.PutBlob(ctx, ocispec.Descriptor{Digest: d, Size: int64(size)}, bytes.NewReader(content)), s.Blobs.Link(ctx, "app", store.AnyRepo, d))
		blob, err := s.Blobs.Open(ctx, "app", d)
		must(t, err)
		if end, err := blob.Seek(0, io.SeekEnd); err != nil || end != int64(size) {
			t.Errorf("%d bytes end at %d (%v)", size, end, err)
		}
		for _, offset := range []int{0, size / 2, size, size / 3} {
			_, err := blob.Seek(int64(offset), io.SeekStart)
			rest, readErr := io.ReadAll(blob)
			must(t, err, readErr)
			if !bytes.Equal(rest, content[offset:]) {
				t.Errorf("%d bytes differ from offset %d", size, offset)
			}
		}
		must(t, blob.Close())
	}
}

func TestAnUploadTakesPartsOfAnySize(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	for _, sizes := range [][]int{{}, {1, 0, 1}, {6 << 20, 1, 1 << 20}} {
		upload, err := s.Uploads.Start(ctx, "app")
		must(t, err, upload.Close())
		var whole []byte
		for _, size := range sizes {
			upload, err = s.Uploads.Resume(ctx, "app", upload.ID())
			must(t, err)
			must(t, upload.Append(bytes.NewReader(noise(size))), upload.Close())
			if whole = append(whole, noise(size)...); upload.Size() != int64(len(whole)) {
				t.Errorf("%v: %d bytes count as %d", sizes, len(whole), upload.Size())
			}
		}
		upload, err = s.Uploads.Resume(ctx, "app", upload.ID())
		must(t, err)
		must(t, upload.Commit(ctx, digest.FromBytes(whole)))
		_, err = s.Blobs.Read(ctx, "app", digest.FromBytes(whole), 8<<20)
		must(t, err)
	}
}

func TestAnUploadOutlivesTheGraceOnlyWhileItIsUsed(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	upload, err := s.Uploads.Start(ctx, "app")
	must(t, err, upload.Append(bytes.NewReader(noise(10))), upload.Close())
	s.Uploads.EndSession(upload.ID()) // as a restart does
	for want, before := range []time.Time{time.Now().Add(-time.Hour), time.Now()} {
		if collected, err := maintain.Collect(ctx, s.Store, maintain.Policy{Before: before}); err != nil || collected.Uploads != want {
			t.Errorf("the collector took %+v (%v), want %d uploads", collected, err, want)
		}
	}
}

func TestDeletingATagSparesThoseThatBeginWithIt(t *testing.T) {
	s := storetest.Open(t)
	for _, tag := range []string{"1", "1.0", "1-a", "10"} {
		s.Put("app", tag, storetest.Image("a"), store.Pushed)
	}
	must(t, s.Untag(t.Context(), "app", "1"))
	s.Reread()
	if len(s.ContentsOf("app").Tags) != 3 {
		t.Errorf("the tags are %v", s.ContentsOf("app").Tags)
	}
}

func TestCheckingABlobGoesByItsDigestWhereTheSizeDiffers(t *testing.T) {
	s := storetest.Open(t)
	image := storetest.Image("a")
	s.Put("app", "1", image, store.Synced)
	layer := image.Layers[0].Descriptor()

	for _, declared := range []int64{layer.Size, layer.Size + 1, 0} {
		size, err := s.Blobs.Check(t.Context(), "app", ocispec.Descriptor{Digest: layer.Digest, Size: declared})
		if err != nil || size != layer.Size {
			t.Errorf("declared as %d bytes, it has %d (%v), want %d", declared, size, err, layer.Size)
		}
	}
	if _, err := s.Blobs.Check(t.Context(), "other", layer); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("in another repository it gives %v", err)
	}
	s.Spoil(storetest.BlobPath(layer.Digest), string(image.Layers[0].Bytes()[:100]))
	s.Reread()
	if _, err := s.Blobs.Check(t.Context(), "app", layer); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("cut short, it gives %v", err)
	}
}
