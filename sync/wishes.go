package sync

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/inventory"
)

const (
	// wishesState is where the store keeps the wishes.
	wishesState = "wanted"

	// wishesPause is the least time between two writes, however fast clients ask.
	wishesPause = 2 * time.Second
)

// Wish is a name that an offline Atoll could not serve.
type Wish struct {
	inventory.Wish
	Asked time.Time `json:"asked"` // the last time
}

// Wishes remembers the last thousand names that clients asked for in vain.
type Wishes struct {
	store   *store.Store
	changed chan struct{}

	mu    sync.Mutex
	asked *simplelru.LRU[inventory.Wish, time.Time]
}

// LoadWishes returns the wishes that s has kept.
func LoadWishes(ctx context.Context, s *store.Store) (*Wishes, error) {
	var saved []Wish
	if err := unavailable(s.LoadState(ctx, wishesState, &saved)); err != nil {
		return nil, err
	}
	w := &Wishes{store: s, changed: make(chan struct{}, 1)}
	w.asked, _ = simplelru.NewLRU[inventory.Wish, time.Time](inventory.MaxWishes, nil) // the size is positive
	for _, wish := range slices.Backward(saved) {
		w.asked.Add(wish.Wish, wish.Asked)
	}
	return w, nil
}

// List returns the wishes that are still unmet, the latest first, and forgets the others.
func (w *Wishes) List(ctx context.Context) []Wish {
	return slices.DeleteFunc(w.all(), func(wish Wish) bool {
		if met, err := served(ctx, w.store, wish.Wish); !met || err != nil {
			return false
		}
		w.change(func() { w.asked.Remove(wish.Wish) })
		return true
	})
}

func (w *Wishes) all() []Wish {
	w.mu.Lock()
	defer w.mu.Unlock()
	wishes := []Wish{}
	for _, wish := range slices.Backward(w.asked.Keys()) {
		asked, _ := w.asked.Peek(wish)
		wishes = append(wishes, Wish{wish, asked})
	}
	return wishes
}

func (w *Wishes) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// Keep saves the wishes as they change, and a last time when ctx ends.
func (w *Wishes) Keep(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-w.changed:
		case <-ctx.Done():
			if len(w.changed) == 0 {
				return
			}
			continue
		}
		if err := w.store.SaveState(context.WithoutCancel(ctx), wishesState, w.all()); err != nil {
			log.Warn("what clients asked for in vain will not outlast a restart", "error", err)
		}
		select {
		case <-time.After(wishesPause):
		case <-ctx.Done():
		}
	}
}

// served reports whether the store answers a wish.
func served(ctx context.Context, s *store.Store, wish inventory.Wish) (bool, error) {
	switch wish.Kind {
	case inventory.Tags:
		return s.HasRepository(ctx, wish.Name)
	case inventory.Index:
		repos, err := s.RepositoriesIn(ctx, wish.Name)
		return len(repos) > 0, err
	}
	_, err := resolveWish(ctx, s, wish)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func resolveWish(ctx context.Context, s *store.Store, wish inventory.Wish) (digest.Digest, error) {
	repo, tag, d := wish.Split()
	if tag != "" {
		return s.ResolveVersion(ctx, repo, tag)
	}
	_, err := s.Manifest(ctx, repo, d)
	return d, err
}

// Listen returns upstream, which under an offline config also notes what it is asked for in vain.
func (w *Wishes) Listen(cfg *config.Config, upstream registry.Upstream) registry.Upstream {
	if !cfg.Offline {
		return upstream
	}
	return listener{upstream, w}
}

// listener hears of every request for an upstream's name, before the store is asked.
type listener struct {
	registry.Upstream
	wishes *Wishes
}

func (l listener) Manifest(ctx context.Context, repo, reference string) (digest.Digest, error) {
	// Clients probe for signatures that may not exist. Those that do come with their image.
	if !naming.AttachmentTag(reference) {
		l.note(ctx, inventory.ManifestWish(repo, reference))
	}
	return l.Upstream.Manifest(ctx, repo, reference)
}

func (l listener) Tags(ctx context.Context, repo string) ([]string, error) {
	l.note(ctx, inventory.Wish{Kind: inventory.Tags, Name: repo})
	return l.Upstream.Tags(ctx, repo)
}

func (l listener) Charts(ctx context.Context, folder string) (registry.Listing, error) {
	l.note(ctx, inventory.Wish{Kind: inventory.Index, Name: folder})
	return l.Upstream.Charts(ctx, folder)
}

func (l listener) note(ctx context.Context, wish inventory.Wish) {
	if met, err := served(ctx, l.wishes.store, wish); !met && err == nil && wish.Valid() {
		l.wishes.change(func() { l.wishes.asked.Add(wish, time.Now().UTC()) })
	}
}
