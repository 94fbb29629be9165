package airgap

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// Importer runs the imports of one store in turn, when asked or from the config's inbox.
// It is safe for concurrent use.
type Importer struct {
	// Imported, if set, is called after each import that has served something, or might have.
	Imported func()

	store *store.Store
	log   *slog.Logger
	turn  *semaphore.Weighted

	mu    sync.Mutex
	inbox map[string]inboxEntry // by the name of a file or of a split bundle; replaced, never changed
}

// LoadImporter returns an Importer that goes on from what the last one of s saved.
func LoadImporter(ctx context.Context, s *store.Store, log *slog.Logger) (*Importer, error) {
	i := &Importer{store: s, log: log, turn: semaphore.NewWeighted(1)}
	if err := s.State.Load(ctx, inboxState, &i.inbox); errors.Is(err, store.ErrUnavailable) {
		return nil, err // any other state is worked out again
	}
	return i, nil
}

// Import is the package's Import, once any import under way has ended.
func (i *Importer) Import(ctx context.Context, a *mirror.Archives, opts ImportOptions) (*Imported, error) {
	if i.turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer i.turn.Release(1)
	result, err := Import(ctx, a, opts)
	if err == nil && i.Imported != nil {
		i.Imported()
	}
	return result, err
}

// Review is [ReviewImport] on a rehearsal of the store, once any import under way has ended.
func (i *Importer) Review(ctx context.Context, m *mirror.Mirror, opts ImportOptions) (*Review, error) {
	if i.turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer i.turn.Release(1)
	rehearsal, err := i.store.Rehearse()
	if err != nil {
		return nil, err
	}
	defer rehearsal.Close()
	rehearsing := m.On(rehearsal.Store)
	defer rehearsing.Close()
	return ReviewImport(ctx, rehearsal, rehearsing, opts)
}

// Abandon is the package's Abandon, once any import under way has ended.
func (i *Importer) Abandon(ctx context.Context) ([]string, error) {
	if i.turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer i.turn.Release(1)
	return Abandon(ctx, i.store)
}
