package store_test

import (
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

func TestTheListOfRepositoriesLeavesOutFilesAndReadsNoTagOfAnImage(t *testing.T) {
	s := storetest.Open(t)
	s.Put("app", "1", storetest.Image("1"), store.Pushed)
	s.Put("up.example/both", "1", storetest.Image("1"), store.Synced)
	for _, url := range []string{"https://up.example/tool", "https://up.example/both"} {
		name, err := naming.ParseFile(url)
		must(t, err)
		m, err := store.File{Name: name, Digest: digest.FromString("x"), Size: 1}.Manifest()
		must(t, err)
		commit(t, s, store.Publication{Repo: name.Stored(), Manifest: m, Origin: store.Synced, Tags: []store.Tag{{Name: name.Tag()}}})
	}
	s.ForgetAll()
	for range 2 {
		listed, err := s.Catalog.Listed(t.Context())
		must(t, err)
		expectEqual(t, "the list", listed, []string{"app", "up.example/both"})
	}
	expectEqual(t, "whether the image's tags were read", s.Catalog.HasRead("app"), false)
}
