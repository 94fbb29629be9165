package workload

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/atoll/atoll/config"
)

const (
	// Keys are fetched again once they are as old as freshFor, which is how a withdrawn one ends.
	// While that fails they go on serving, until they are as old as usableFor.
	freshFor  = 5 * time.Minute
	usableFor = 24 * time.Hour

	fetchTimeout = 10 * time.Second
	// staleWait is how long a fetch holds up those whom the old keys could serve.
	staleWait = 2 * time.Second

	// Anyone can send a token with an unknown key, so fetches are paced.
	fetchGap   = 10 * time.Second
	fetchBurst = 3
)

// fetchedKeys are those of an issuer that publishes them. They are fetched only when a token needs them, by one request at a time.
type fetchedKeys struct {
	fetch func(context.Context) ([]config.IssuerKey, error)
	log   *slog.Logger
	pace  *rate.Limiter

	mu        sync.Mutex
	set       *keySet
	fetchedAt time.Time
	failedAt  time.Time // zero unless the last fetch failed
	running   *attempt
}

// attempt is a fetch that is under way.
type attempt struct {
	started time.Time
	done    chan struct{}
}

func newFetchedKeys(fetch func(context.Context) ([]config.IssuerKey, error), log *slog.Logger) *fetchedKeys {
	return &fetchedKeys{fetch: fetch, log: log, pace: rate.NewLimiter(rate.Every(fetchGap), fetchBurst)}
}

func (f *fetchedKeys) current(ctx context.Context) *keySet {
	held := f.state()
	if held.set == nil || held.fresh {
		return held.set
	}
	running := f.start()
	if running == nil || held.down {
		return f.state().set
	}
	ctx, cancel := context.WithDeadline(ctx, running.started.Add(staleWait))
	defer cancel()
	running.wait(ctx)
	return f.state().set
}

func (f *fetchedKeys) refresh(ctx context.Context) (*keySet, bool) {
	if running := f.start(); running != nil {
		running.wait(ctx)
	}
	held := f.state()
	return held.set, held.set != nil && !held.down
}

// keyState is what is known of an issuer at one moment.
type keyState struct {
	set   *keySet // nil if there are no keys, or they are too old
	fresh bool
	down  bool // a fetch has failed lately, and none has succeeded since
}

func (f *fetchedKeys) state() keyState {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	age := now.Sub(f.fetchedAt)
	s := keyState{fresh: age < freshFor, down: now.Sub(f.failedAt) < freshFor}
	if age < usableFor {
		s.set = f.set
	}
	return s
}

// start returns the fetch that is under way, or a new one, or nil if it is too soon for that.
func (f *fetchedKeys) start() *attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running == nil && f.pace.Allow() {
		f.running = &attempt{started: time.Now(), done: make(chan struct{})}
		go f.run(f.running)
	}
	return f.running
}

// run belongs to no request, since many may be waiting and the first may leave.
func (f *fetchedKeys) run(a *attempt) {
	defer close(a.done)
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	keys, err := f.fetch(ctx)
	switch {
	case err != nil:
		f.log.Warn("the keys of an issuer in auth.oidc cannot be fetched", "error", err)
	case len(keys) == 0:
		f.log.Warn("an issuer in auth.oidc publishes no signing key that Atoll can use, so none of its tokens is taken")
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.running = nil
	if err != nil {
		f.failedAt = time.Now()
		return
	}
	f.set = &keySet{keys}
	f.fetchedAt = time.Now()
	f.failedAt = time.Time{}
}

func (a *attempt) wait(ctx context.Context) {
	select {
	case <-a.done:
	case <-ctx.Done():
	}
}
