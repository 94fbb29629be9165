package airgap

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

func TestTheCollectorSparesWhatIsBeingExported(t *testing.T) {
	ctx, dir, image := t.Context(), t.TempDir(), upstream.Image{Seed: "app"}.Build()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := store.Open(ctx, &config.Config{Data: filepath.Join(dir, "data")})
	must(err)
	defer s.Close()
	for _, blob := range image.Blobs() {
		must(s.PutBlob(ctx, blob.Descriptor(), bytes.NewReader(blob.Bytes())))
	}
	manifest, err := store.ParseManifest(image.Bytes(), "")
	must(err)
	must(s.PutManifest(ctx, "registry.example/app", manifest, store.PulledThrough))
	cfg, err := config.Load("")
	must(err)

	var evicted []int
	evictAll := func(report.Event) {
		soon := time.Now().Add(time.Hour)
		result, err := maintain.Collect(ctx, s, maintain.Policy{Before: soon, UnusedSince: soon, Needs: maintain.Needs{Source: graph.Stored(s)}})
		must(err)
		evicted = append(evicted, len(result.Evicted))
	}
	file := filepath.Join(dir, "site.tar")
	_, err = Export(ctx, mirror.New(s, cfg, mirror.Options{}), ExportOptions{File: file, Progress: evictAll})
	must(err)
	if evictAll(report.Event{}); len(evicted) < 2 || evicted[0] != 0 || evicted[len(evicted)-1] != 1 {
		t.Errorf("the collections evicted %v, want none during the export and one after it", evicted)
	}
	if written, err := os.ReadFile(file); err != nil || !bytes.Contains(written, image.Layers[0].Bytes()) {
		t.Errorf("the bundle lacks the layer (%v)", err)
	}
}
