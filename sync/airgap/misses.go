package airgap

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
)

const (
	// missesState is where the store keeps the misses.
	missesState = "wanted"

	// missesPause is the least time between two writes, however fast clients ask.
	missesPause = 2 * time.Second
)

// Miss is a name that an offline Atoll could not serve.
type Miss struct {
	inventory.Miss
	Asked time.Time `json:"asked"` // the last time
}

// Some kinds of [Miss].
const (
	MissOfManifest = inventory.Manifest
	MissOfTags     = inventory.Tags
	MissOfIndex    = inventory.Index
)

// Misses remembers the last thousand names that clients have missed.
type Misses struct {
	store   *store.Store
	changed chan struct{}

	mu    sync.Mutex
	asked *simplelru.LRU[inventory.Miss, time.Time]
}

// LoadMisses returns the misses that s has kept.
func LoadMisses(ctx context.Context, s *store.Store) (*Misses, error) {
	var saved []Miss
	if err := s.State.Load(ctx, missesState, &saved); errors.Is(err, store.ErrUnavailable) {
		return nil, err
	}
	m := &Misses{store: s, changed: make(chan struct{}, 1)}
	m.asked, _ = simplelru.NewLRU[inventory.Miss, time.Time](inventory.MaxMisses, nil) // the size is positive
	for _, miss := range slices.Backward(saved) {
		m.asked.Add(miss.Miss, miss.Asked)
	}
	return m, nil
}

// List returns the misses that are still unmet, the latest first, and forgets the others.
func (m *Misses) List(ctx context.Context) []Miss {
	return slices.DeleteFunc(m.all(), func(miss Miss) bool {
		met, err := isServed(ctx, m.store, miss.Miss)
		if !met || err != nil {
			return false
		}
		m.change(func() { m.asked.Remove(miss.Miss) })
		return true
	})
}

func (m *Misses) all() []Miss {
	m.mu.Lock()
	defer m.mu.Unlock()
	misses := []Miss{}
	for _, miss := range slices.Backward(m.asked.Keys()) {
		asked, _ := m.asked.Peek(miss)
		misses = append(misses, Miss{miss, asked})
	}
	return misses
}

func (m *Misses) change(apply func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	apply()
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Keep saves the misses as they change, and a last time when ctx ends.
func (m *Misses) Keep(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-m.changed:
		case <-ctx.Done():
			if len(m.changed) == 0 {
				return
			}
			continue
		}
		if err := m.store.State.Save(context.WithoutCancel(ctx), missesState, m.all()); err != nil {
			log.Warn("what clients have missed will not outlast a restart", "error", err)
		}
		select {
		case <-time.After(missesPause):
		case <-ctx.Done():
		}
	}
}

// isServed reports whether the store answers a miss.
func isServed(ctx context.Context, s *store.Store, miss inventory.Miss) (bool, error) {
	switch miss.Kind {
	case inventory.Tags:
		return s.Catalog.Has(ctx, miss.Name)
	case inventory.Index:
		repos, err := s.Catalog.RepositoriesIn(ctx, miss.Name)
		if len(repos) > 0 || err != nil {
			return len(repos) > 0, err
		}
		return s.Catalog.Has(ctx, miss.Name+"/index.yaml") // as a plain file
	case inventory.File:
		return servesFile(ctx, s, miss)
	}
	repo, tag, d := miss.Split()
	_, err := s.Catalog.Resolve(ctx, repo, cmp.Or(tag, d.String()))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Add remembers a miss.
func (m *Misses) Add(miss Miss) {
	if miss.Valid() {
		m.change(func() { m.asked.Add(miss.Miss, time.Now().UTC()) })
	}
}
