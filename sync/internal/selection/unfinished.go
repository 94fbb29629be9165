package selection

import (
	"context"
	"maps"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// unfinishedState is where the store keeps the [Unfinished].
const unfinishedState = "importing"

// Unfinished holds the imports that were killed or left something out, by the name of their file.
type Unfinished map[string]Progress

// Progress is how far an import has come.
type Progress struct {
	// Reading means that it is not yet known what the file holds.
	Reading bool `json:"reading,omitempty"`
	// Names are those of the file that are not served yet.
	Names []string `json:"names,omitempty"`
}

// LoadUnfinished returns the unfinished imports that s has kept.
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
