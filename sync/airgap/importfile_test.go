package airgap

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

func emptyMirror(t *testing.T) *mirror.Mirror {
	t.Helper()
	s, err := store.Open(t.Context(), &config.Config{Data: t.TempDir()})
	cfg, loadErr := config.Load("")
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return mirror.New(s, cfg, mirror.Options{})
}

func TestABundleCannotPutOneFilesBytesUnderAnothersURL(t *testing.T) {
	ctx := t.Context()
	own, _ := naming.ParseFile("https://up.example/TOOL")
	for _, url := range []string{"https://up.example/tool", "https://other.example/TOOL"} {
		victim, _ := naming.ParseFile(url)
		near, far, bundle := emptyMirror(t), emptyMirror(t), filepath.Join(t.TempDir(), "site.tar")
		file := store.File{Name: own, Digest: digest.FromString("bytes"), Size: 5}
		m, err := file.Manifest()
		empty := ocispec.DescriptorEmptyJSON
		err = errors.Join(err, near.Store().PutBytes(ctx, file.Digest, []byte("bytes")), near.Store().PutBytes(ctx, empty.Digest, empty.Data))
		_, commitErr := near.Store().Commit(ctx, store.Publication{Repo: victim.Stored(), Manifest: m, Origin: store.Pushed, Tags: []store.Tag{{Name: victim.Tag()}}})
		_, exportErr := Export(ctx, near, ExportOptions{File: bundle})
		imported, importErr := Import(ctx, far.Archives, ImportOptions{File: bundle})
		if err := errors.Join(err, commitErr, exportErr, importErr); err != nil {
			t.Fatal(err)
		}
		_, err = far.Store().Tags.Resolve(ctx, victim.Stored(), victim.Tag())
		if len(imported.Failures) != 1 || !strings.Contains(imported.Failures[0].Message, "not that of the file") || !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: got %v, and its tag gives %v", url, imported.Failures, err)
		}
	}
}
