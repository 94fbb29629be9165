package selection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// withheldState is where the store keeps the [Withheld].
const withheldState = "withheld"

// Withheld holds the versions and tags that the last sync selected and could not store, by
// repository. The upstream would have served them, so the store is not ready without them.
type Withheld map[string]map[string]*problem.Error

// loadWithheld returns the withheld versions that s has kept.
func loadWithheld(ctx context.Context, s *store.Store) (Withheld, error) {
	withheld := Withheld{}
	return withheld, loadState(ctx, s, withheldState, &withheld)
}

// Save replaces what s has kept of w's repositories.
func (w Withheld) Save(ctx context.Context, s *store.Store) error {
	return updateWithheld(ctx, s, func(saved Withheld) { maps.Copy(saved, w) })
}

// Add adds w to what s has kept.
func (w Withheld) Add(ctx context.Context, s *store.Store) error {
	return updateWithheld(ctx, s, func(saved Withheld) {
		for repo, versions := range w {
			if saved[repo] == nil {
				saved[repo] = map[string]*problem.Error{}
			}
			maps.Copy(saved[repo], versions)
		}
	})
}

func updateWithheld(ctx context.Context, s *store.Store, change func(saved Withheld)) error {
	saved, err := loadWithheld(ctx, s)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	before := len(saved)
	change(saved)
	maps.DeleteFunc(saved, func(_ string, versions map[string]*problem.Error) bool { return len(versions) == 0 })
	if before+len(saved) == 0 && err == nil {
		return nil
	}
	return s.State.Save(ctx, withheldState, saved)
}

// notIn returns why each withheld version of repo is withheld, less the versions that are in stored.
func (w Withheld) notIn(repo string, stored []string) map[string]error {
	errs := map[string]error{}
	for version, p := range w[repo] {
		isSame := func(other string) bool { return other == version || mirror.SameVersion(other, version) }
		if !slices.ContainsFunc(stored, isSame) {
			errs[version] = fmt.Errorf("the last sync could not store it: %w", p)
		}
	}
	return errs
}
