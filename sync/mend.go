package sync

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/retry"
)

const (
	// mendPauseFactor keeps damage that cannot be mended from taking much time, since each try walks the store.
	mendPauseFactor = 10
	// parallelMending bounds the downloads from one host.
	parallelMending = 4
)

// mending fetches damaged files again. Each has a goroutine of its own, so that none waits for the slow upstream of
// another.
type mending struct {
	mirror *mirror.Mirror
	log    *slog.Logger
	turns  *parallel.Limit[string]
	all    sync.WaitGroup

	mu      sync.Mutex
	running map[digest.Digest]bool
}

// followDamage fetches again what any read finds damaged, until ctx ends.
func (s *Scheduler) followDamage(ctx context.Context, m *mirror.Mirror) {
	work := &mending{mirror: m, log: s.log, turns: parallel.NewLimit[string](parallelMending), running: map[digest.Digest]bool{}}
	defer work.all.Wait()
	pauses := retry.New()
	for {
		var again <-chan time.Time
		began := time.Now()
		open, err := s.store.Damage.Open(ctx)
		if len(open) > 0 || err != nil {
			work.start(ctx, open)
			again = time.After(max(pauses.NextBackOff(), mendPauseFactor*time.Since(began)))
		}
		select {
		case <-again:
		case <-s.store.Damage.News():
			pauses.Reset()
		case <-ctx.Done():
			return
		}
	}
}

// start begins to fetch each damaged file that is not being fetched already.
func (w *mending) start(ctx context.Context, open []store.Damaged) {
	w.mu.Lock()
	idle := slices.ContainsFunc(open, func(d store.Damaged) bool { return !w.running[d.Digest] })
	w.mu.Unlock()
	if !idle {
		return
	}
	w.log.Warn("stored content is damaged; fetching it again", "files", len(open))
	planned, err := w.mirror.PlanMending(ctx)
	if err != nil && ctx.Err() == nil {
		w.log.Error("mending failed", "error", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, file := range planned {
		if !w.running[file.Digest] {
			w.running[file.Digest] = true
			w.all.Go(func() { w.run(ctx, file) })
		}
	}
}

func (w *mending) run(ctx context.Context, file maintain.Mending) {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.running, file.Digest)
	}()
	release, err := w.turns.Acquire(ctx, naming.First(file.Repo))
	if err != nil {
		return
	}
	defer release()
	err = file.Run(ctx)
	if err == nil {
		w.log.Info("the damage is mended", "digest", file.Digest)
	} else if ctx.Err() == nil {
		w.log.Error("damaged content is not served", "digest", file.Digest, "repository", file.Repo, "error", err)
	}
}
