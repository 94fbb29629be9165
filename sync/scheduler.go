package sync

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// SchedulerOptions are the parts of a [Scheduler] that can be left out.
type SchedulerOptions struct {
	Log *slog.Logger

	// Synced is called after each sync that has run to its end, with failures or none.
	Synced func()
}

// Scheduler runs the syncs and garbage collections of one store, when asked or on
// the config's schedules, and remembers how they went. Syncs take turns, but none waits long for another's upstream.
// It is safe for concurrent use.
type Scheduler struct {
	store  *store.Store
	log    *slog.Logger
	wake   chan struct{}
	synced func()
	// ensureLastSync loads the last sync's report on first use. That is as large as the store, and most commands do without.
	ensureLastSync func()

	syncing      *semaphore.Weighted
	passes       passes
	slowSync     time.Duration
	chosenCharts atomic.Pointer[map[string]bool] // see Chooses

	mu      sync.Mutex
	state   State
	counter *progressCounter // of the running sync
	gc      GCState
	scrub   ScrubState
	tags    map[tagName]bool // those of the last report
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
		store:    s,
		log:      cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		synced:   opts.Synced,
		wake:     make(chan struct{}, 1),
		syncing:  semaphore.NewWeighted(1),
		slowSync: slowSync,
	}
	if scheduler.synced == nil {
		scheduler.synced = func() {}
	}
	gcErr := s.State.Load(ctx, lastGCState, &scheduler.gc)
	scrubErr := s.State.Load(ctx, lastScrubState, &scheduler.scrub)
	if err := unavailable(gcErr, scrubErr); err != nil {
		return nil, err
	}
	if s.Bucket != nil { // which may be down by the time that the last sync is asked for
		scheduler.ensureLastSync = func() {}
		if err := scheduler.loadLastSync(ctx); err != nil {
			return nil, err
		}
		return scheduler, nil
	}
	scheduler.ensureLastSync = sync.OnceFunc(func() {
		_ = scheduler.loadLastSync(context.WithoutCancel(ctx)) // only a bucket fails it
	})
	return scheduler, nil
}

// State returns the present state.
func (s *Scheduler) State() State {
	s.ensureLastSync()
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	if state.Running && s.counter != nil {
		state.Progress = s.counter.progress()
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
	s.ensureLastSync()
	lock := cmp.Or(opts.Lock, m.Config().Lock)
	if err := s.awaitTurn(ctx, m, lock); err != nil {
		return nil, err
	}
	defer s.syncing.Release(1)
	s.update(func(state *State) {
		state.Running = true
		state.started = time.Now()
		s.counter = newProgressCounter()
	})
	defer s.update(func(state *State) { state.Running = false })
	progress := opts.Progress
	opts.Progress = func(e report.Event) {
		s.update(func(*State) { s.counter.add(e) })
		if progress != nil {
			progress(e)
		}
	}

	s.store.Reread()            // so that the sync brings back any file that was lost
	defer s.store.EmptyCaches() // a pass fills them with much that no client asks for
	p, err := newPass(m, mirror.Fetch, lock, opts.Progress)
	if err != nil {
		return nil, err
	}
	p.onChosenCharts = s.setChosenCharts
	p.session.RememberLookups(opts.AllSignatures)
	leave := s.passes.join(p)
	defer leave()
	result, err := p.run(ctx)
	if err == nil {
		s.save(ctx, result)
		s.synced()
	}
	if opts.sourceFiles != nil {
		*opts.sourceFiles = p.LocalFiles()
	}
	return result, err
}
