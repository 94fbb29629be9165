package storetest

import (
	"context"

	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

// ExpectSound fails the test if a check finds damage.
func (s *Store) ExpectSound() {
	s.t.Helper()
	checked, err := maintain.Check(s.t.Context(), s.Store, nil)
	if err != nil || len(checked.Damage) > 0 {
		s.t.Errorf("the check gives %+v, %v", checked, err)
	}
}

// NoSource restores nothing, after calling Meanwhile if that is set.
type NoSource struct{ Meanwhile func() }

// Origin takes all content for pushed.
func (NoSource) Origin(string) store.Origin { return store.Pushed }

// Restore fails.
func (r NoSource) Restore(context.Context, maintain.Loss) error {
	if r.Meanwhile != nil {
		r.Meanwhile()
	}
	return maintain.ErrNoSource
}
