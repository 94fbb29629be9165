package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

func TestSeveralWritersMendOneBlobAtOnce(t *testing.T) {
	t.Parallel()
	cfg := &config.Config{Data: t.TempDir()}
	s, err := store.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	content := []byte("a layer that two charts share")
	d := digest.FromBytes(content)
	file := filepath.Join(cfg.Data, "docker/registry/v2/blobs/sha256", d.Encoded()[:2], d.Encoded(), "data")
	for range 30 {
		parallel.Each(8, make([]int, 8), func(int) {
			if err := s.PutBytes(t.Context(), d, content); err != nil {
				t.Error(err)
			}
		})
		if stored, err := os.ReadFile(file); err != nil || !bytes.Equal(stored, content) {
			t.Fatalf("the blob is %q (%v)", stored, err)
		}
		if err := os.Truncate(file, 5); err != nil {
			t.Fatal(err)
		}
	}
}
