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
	"github.com/atoll/atoll/sync/report"
)

// The names under which the store keeps what is wanted and has not come.
const (
	withheldState   = "withheld"
	unfinishedState = "importing"
)

// Withheld holds the versions and tags that the last sync selected and could not store, by
// repository. The upstream would have served them, so the store is not ready without them.
type Withheld map[string]map[string]*problem.Error

// loadWithheld returns what s has kept.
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

// notIn returns why each version of repo is withheld that is not among stored.
func (w Withheld) notIn(repo string, stored []string) map[string]error {
	errs := map[string]error{}
	for version, p := range w[repo] {
		if !slices.ContainsFunc(stored, func(other string) bool { return other == version || mirror.SameVersion(other, version) }) {
			errs[version] = fmt.Errorf("the last sync could not store it: %w", p)
		}
	}
	return errs
}

// Unfinished holds the imports that were killed or left something out, by the name of their file.
type Unfinished map[string]Progress

// Progress is how far an import has come.
type Progress struct {
	// Reading means that it is not yet known what the file holds.
	Reading bool `json:"reading,omitempty"`
	// Names are those of the file that are not served yet.
	Names []string `json:"names,omitempty"`
}

// LoadUnfinished returns what s has kept.
func LoadUnfinished(ctx context.Context, s *store.Store) (Unfinished, error) {
	unfinished := Unfinished{}
	return unfinished, loadState(ctx, s, unfinishedState, &unfinished)
}

// Save replaces what s has kept, less the imports that have nothing left to do.
func (u Unfinished) Save(ctx context.Context, s *store.Store) error {
	maps.DeleteFunc(u, func(_ string, p Progress) bool { return !p.Reading && len(p.Names) == 0 })
	if len(u) == 0 {
		return s.State.Delete(ctx, unfinishedState)
	}
	return s.State.Save(ctx, unfinishedState, u)
}

// ReportUnfinished adds a failure for each unfinished import.
func ReportUnfinished(ctx context.Context, to *report.Collector, s *store.Store) {
	const remedy = "import it again, or give it up with atoll import --abandon"
	unfinished, err := LoadUnfinished(ctx, s)
	if err != nil {
		to.Fail("store", err)
	}
	for file, progress := range unfinished {
		p := problem.New(problem.NotStored, "it is unfinished")
		if len(progress.Names) > 0 {
			p = problem.New(problem.NotStored, "it is unfinished, so this may be missing: %s", problem.List(progress.Names))
		}
		to.Fail("import of "+file, p.Fix(remedy))
	}
}

func loadState[T any](ctx context.Context, s *store.Store, name string, value *T) error {
	err := s.State.Load(ctx, name, value)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case errors.Is(err, store.ErrDamaged):
		return problem.Of(err).Fix("delete that file, and sync or import again")
	default:
		return err
	}
}
