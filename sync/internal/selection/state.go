package selection

import (
	"context"
	"errors"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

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
