package airgap

import (
	"fmt"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
)

func TestOnlyTheLatestMissesAreRemembered(t *testing.T) {
	s, err := store.Open(t.Context(), &config.Config{Data: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	misses, err := LoadMisses(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	l := missRecorder{store: s, missed: misses.Add}
	for i := range inventory.MaxMisses + 10 {
		l.note(t.Context(), inventory.ManifestMiss("a.example/flood", fmt.Sprint(i)))
		l.note(t.Context(), inventory.ManifestMiss("a.example/retried", "1"))
	}
	list := misses.List(t.Context())
	if got, want := fmt.Sprint(len(list), " ", list[0].Name, " ", list[len(list)-1].Name), "1000 a.example/retried:1 a.example/flood:11"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
