package sync

import (
	"fmt"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/inventory"
)

func TestOnlyTheLatestWishesAreRemembered(t *testing.T) {
	s, err := store.Open(t.Context(), &config.Config{Data: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	wishes, err := LoadWishes(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	l := listener{wishes: wishes}
	for i := range inventory.MaxWishes + 10 {
		l.note(t.Context(), inventory.ManifestWish("a.example/flood", fmt.Sprint(i)))
		l.note(t.Context(), inventory.ManifestWish("a.example/retried", "1"))
	}
	list := l.wishes.List(t.Context())
	if got, want := fmt.Sprint(len(list), " ", list[0].Name, " ", list[len(list)-1].Name), "1000 a.example/retried:1 a.example/flood:11"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
