package selection

import (
	"testing"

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
