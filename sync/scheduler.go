package sync

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// lastSyncState is where the store keeps a lastSync.
const lastSyncState = "sync"

type lastSync struct {
	Report
	Succeeded time.Time `json:"succeeded,omitzero"`
}

// SchedulerOptions are the parts of a [Scheduler] that can be left out.
type SchedulerOptions struct {
	Log *slog.Logger

	// Pass is called before each sync and collection, when the heap is about to be at its
	// largest, and done after it.
	Pass func() (done func())
}

// Scheduler runs the syncs, imports and garbage collections of one store, when asked or on
// the config's schedules, and remembers how they went. Syncs take turns, and so do imports.
// It is safe for concurrent use.
type Scheduler struct {
	store *store.Store
	log   *slog.Logger
	pass  func() (done func())
	wake  chan struct{}

	syncing, importing *semaphore.Weighted

	mu    sync.Mutex
	state State
	tally *tally // of the running sync
	gc    GCState
	tags  map[tagName]bool      // those of the last report
	inbox map[string]inboxEntry // by the name of a file or of a split bundle; replaced, never changed
}

// State is what a [Scheduler] has done and will do.
type State struct {
	Running bool      `json:"running"`
	Next    time.Time `json:"next,omitzero"`
	Last    *Report   `json:"last"`

	// Succeeded is when the last sync with no failure ended.
	Succeeded time.Time `json:"succeeded,omitzero"`

	// Progress is set while a sync is running.
	Progress *Progress `json:"progress,omitempty"`

	started time.Time // of the running sync
}

// LoadScheduler returns a Scheduler that goes on from what the last one of s saved.
func LoadScheduler(ctx context.Context, s *store.Store, opts SchedulerOptions) (*Scheduler, error) {
	scheduler := &Scheduler{
		store: s, log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler)), pass: opts.Pass,
		wake: make(chan struct{}, 1), syncing: semaphore.NewWeighted(1), importing: semaphore.NewWeighted(1),
	}
	var last lastSync
	lastErr := s.LoadState(ctx, lastSyncState, &last)
	if err := unavailable(lastErr, s.LoadState(ctx, lastGCState, &scheduler.gc), s.LoadState(ctx, inboxState, &scheduler.inbox)); err != nil {
		return nil, err
	}
	if lastErr == nil {
		scheduler.remember(&last.Report)
		scheduler.state.Succeeded = last.Succeeded
	} else if !errors.Is(lastErr, store.ErrNotFound) {
		scheduler.log.Warn("the last sync's report is lost", "error", lastErr)
	}
	return scheduler, nil
}

// unavailable returns the first error of loading state that is the bucket's. State that is
// absent or damaged is worked out again, but this would be taken for none, and overwritten.
func unavailable(errs ...error) error {
	for _, err := range errs {
		if errors.Is(err, store.ErrUnavailable) {
			return err
		}
	}
	return nil
}

// State returns the present state.
func (s *Scheduler) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	if state.Running && s.tally != nil {
		state.Progress = s.tally.progress()
	}
	return state
}

func (s *Scheduler) update(change func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

// Sync is [Run], once any sync under way has ended.
func (s *Scheduler) Sync(ctx context.Context, m *mirror.Mirror, opts Options) (*Report, error) {
	if opts.DryRun {
		return Run(ctx, m, opts)
	}
	if s.syncing.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.syncing.Release(1)
	s.update(func(state *State) { state.Running, state.started, s.tally = true, time.Now(), newTally() })
	defer s.update(func(state *State) { state.Running = false })
	tell := opts.Progress
	opts.Progress = func(e Event) {
		s.update(func(*State) { s.tally.add(e) })
		if tell != nil {
			tell(e)
		}
	}

	s.store.Reread() // so that the sync brings back any file that was lost
	defer s.beginPass()()
	report, err := Run(ctx, m, opts)
	if err == nil {
		s.save(ctx, report)
	}
	return report, err
}

// beginPass returns what ends a pass over the whole store, which fills the caches with much that no client asks for.
func (s *Scheduler) beginPass() (end func()) {
	done := func() {}
	if s.pass != nil {
		done = s.pass()
	}
	return func() {
		s.store.EmptyCaches()
		done()
	}
}

// Import is the package's Import, once any import under way has ended.
func (s *Scheduler) Import(ctx context.Context, m *mirror.Mirror, opts ImportOptions) (*Imported, error) {
	if s.importing.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.importing.Release(1)
	return Import(ctx, m, opts)
}

func (s *Scheduler) save(ctx context.Context, report *Report) {
	s.remember(report)
	if err := s.store.SaveState(ctx, lastSyncState, lastSync{*report, s.State().Succeeded}); err != nil {
		s.log.Warn("the sync's report will not outlast a restart", "error", err)
	}
}
