//go:build cluster

package store_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

// leftoversGiveWayOnASmallDisk mounts one, and so runs in the namespaces that the tests on S3 have.
func leftoversGiveWayOnASmallDisk(t *testing.T) {
	const size = 20 << 20 // the disk holds one such blob, and not two
	blob := newDownload(0, size)
	fill := func(s *storetest.Store) {
		if err := os.WriteFile(filepath.Join(s.Disk.TempDir(), "filler"), blob, 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("filling the disk gives %v", err)
		}
	}
	for name, write := range map[string]func(*storetest.Store) error{
		"an import": func(s *storetest.Store) error {
			rehearsal, err := s.Rehearse()
			must(t, err)
			must(t, rehearsal.CheckRoom(size), rehearsal.Close(), s.Disk.CheckRoom(size))
			return s.PutBlob(t.Context(), ocispec.Descriptor{Digest: blob.digest(), Size: size}, bytes.NewReader(blob))
		},
		"a push to a disk with no free byte": func(s *storetest.Store) error {
			fill(s)
			_, err := s.Uploads.Start(t.Context(), "app")
			return err
		},
		"another tag on a disk with no free byte": func(s *storetest.Store) error {
			image := s.Put("app", "1", storetest.Image("app"), store.Pushed)
			fill(s)
			return s.Tag(t.Context(), "app", "2", image)
		},
		"a temporary file": func(s *storetest.Store) error {
			file, err := os.CreateTemp(s.Disk.TempDir(), "")
			must(t, err)
			_, err = io.Copy(file, s.Disk.Reclaiming(bytes.NewReader(blob)))
			return errors.Join(err, file.Close())
		},
		"a push": func(s *storetest.Store) error {
			upload, err := s.Uploads.Start(t.Context(), "app")
			must(t, err)
			return errors.Join(upload.Append(bytes.NewReader(blob)), upload.Commit(t.Context(), blob.digest()))
		},
	} {
		dir := t.TempDir()
		must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=32m"))
		t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
		s := storetest.OpenFolder(t, dir)
		newDownload(1, size+1).leave(t, s, [2]int{0, size})
		if err := s.Disk.CheckRoom(2 * size); !errors.Is(err, store.ErrFull) || len(partialFiles(s, "")) == 0 {
			t.Errorf("what could never fit gives %v, or has cost the leftover", err)
		}
		if err := write(s); err != nil {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
