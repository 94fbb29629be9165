package selection

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

func TestAnImageIsGuessedOnlyIfEveryRenderGuessesIt(t *testing.T) {
	needs := func(guessed bool) store.Needs {
		return store.Needs{Images: []store.NeededImage{{Image: "a.example/app:1", Kind: "referenced", Guessed: guessed}}}
	}
	for _, first := range []bool{true, false} {
		for _, second := range []bool{true, false} {
			sum := Union(needs(first), needs(second))
			if len(sum.Images) != 1 || sum.Images[0].Guessed != (first && second) {
				t.Errorf("guessed %t and %t add up to %+v", first, second, sum.Images)
			}
		}
	}
}

func TestAPrivateHostOnlyWarnsIfTheNameIsGuessed(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	if err := os.WriteFile(file, []byte("diskReserve: 0"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	s, err := store.Open(t.Context(), &config.Config{Data: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	m := mirror.New(s, cfg, mirror.Options{})
	defer m.Close()
	upstreams, err := m.Online()
	if err != nil {
		t.Fatal(err)
	}
	fetch := func(ref naming.Image) (*mirror.Image, error) {
		return upstreams.Session(mirror.Fetch).Image(t.Context(), mirror.ImageRequest{Ref: ref, NamedBy: "stranger.example"})
	}
	unlisted := upstream.Start(t)
	for guessed, want := range map[bool]graph.Severity{true: graph.Warning, false: graph.Failure} {
		image := FetchImage(store.NeededImage{Image: unlisted.Host() + "/app:1", Kind: "referenced", Guessed: guessed}, fetch)
		if image.Gap == nil || graph.Judge(image, image.Gap) != want {
			t.Errorf("guessed %t: the gap %v is not of severity %d", guessed, image.Gap, want)
		}
	}
}
