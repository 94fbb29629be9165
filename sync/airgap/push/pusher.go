package push

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

const (
	// savedState is where the store keeps each destination's State.
	savedState = "push"
	// maxProblems bounds the failures and the warnings that are remembered of one push.
	maxProblems = 100
)

// State is how the pushes to one entry of pushTo have gone.
type State struct {
	To      string `json:"to"`
	Running bool   `json:"running"`
	// Next is when the daemon pushes again, unless a sync or an import comes first.
	Next time.Time `json:"next,omitzero"`
	// Finished is when the last push ended, and Succeeded when the last with no failure did.
	Finished  time.Time `json:"finished,omitzero"`
	Succeeded time.Time `json:"succeeded,omitzero"`

	// These are of the last push. Failed counts all its failures, of which Failures has the first.
	Charts   int              `json:"charts"`
	Images   int              `json:"images"`
	Sent     int64            `json:"sentBytes"`
	Failed   int              `json:"failed"`
	Failures []report.Problem `json:"failures"`
	Warnings []report.Problem `json:"warnings"`

	last  *Result
	wakes int64 // the Pusher's count when that push began
}

// Pusher runs the pushes of one store, in turn for each destination, and remembers how those
// to the config's pushTo went. It is safe for concurrent use.
type Pusher struct {
	// LastSync, if set, returns the report that tells which images are wanted by digest. That may be nil.
	LastSync func() *report.Report

	store     *store.Store
	log       *slog.Logger
	userAgent string
	turns     *parallel.Limit[config.Destination]
	wakes     atomic.Int64 // counts the calls of Wake

	mu        sync.Mutex
	states    map[config.Destination]State
	followers map[config.Destination]follower
	saving    sync.Mutex
}

// LoadPusher returns a Pusher that goes on from what the last one of s saved.
func LoadPusher(ctx context.Context, s *store.Store, log *slog.Logger, userAgent string) (*Pusher, error) {
	p := &Pusher{
		store:     s,
		log:       log,
		userAgent: userAgent,
		turns:     parallel.NewLimit[config.Destination](1),
		states:    map[config.Destination]State{},
		followers: map[config.Destination]follower{},
	}
	var saved map[config.Destination]State
	if err := s.State.Load(ctx, savedState, &saved); errors.Is(err, store.ErrUnavailable) {
		return nil, err // any other state is worked out again
	}
	maps.Copy(p.states, saved)
	return p, nil
}

// States returns the state of each entry of cfg's pushTo.
func (p *Pusher) States(cfg *config.Config) []State {
	states := []State{}
	for _, to := range cfg.PushTo {
		states = append(states, p.state(to))
	}
	return states
}

func (p *Pusher) state(to config.Destination) State {
	return p.update(to, func(*State) {})
}

func (p *Pusher) update(to config.Destination, change func(*State)) State {
	p.mu.Lock()
	defer p.mu.Unlock()
	state, ok := p.states[to]
	if !ok {
		state = State{To: to.String(), Failures: []report.Problem{}, Warnings: []report.Problem{}}
	}
	change(&state)
	p.states[to] = state
	return state
}

// Push pushes all that the store serves, once any push to the same place has ended. If that is in pushTo, the outcome
// is remembered, and [Pusher.Follow] tries again after a failure. The only error is that ctx has ended.
func (p *Pusher) Push(ctx context.Context, a *mirror.Archives, opts Options) (*Result, error) {
	release, err := p.turns.Acquire(ctx, opts.To)
	if err != nil {
		return nil, context.Cause(ctx)
	}
	defer release()
	return p.push(ctx, a, opts)
}

// CatchUp is [Pusher.Push], unless one has begun since the last [Pusher.Wake]. It then returns that one's
// result, so that a sync is followed by one push, be it the daemon's or the command's.
func (p *Pusher) CatchUp(ctx context.Context, a *mirror.Archives, opts Options) (*Result, error) {
	release, err := p.turns.Acquire(ctx, opts.To)
	if err != nil {
		return nil, context.Cause(ctx)
	}
	defer release()
	if state := p.state(opts.To); state.last != nil && state.wakes == p.wakes.Load() {
		return state.last, nil
	}
	return p.push(ctx, a, opts)
}

func (p *Pusher) push(ctx context.Context, a *mirror.Archives, opts Options) (*Result, error) {
	opts.UserAgent = p.userAgent
	if p.LastSync != nil {
		opts.synced = p.LastSync()
	}
	if opts.DryRun || !a.Config().PushesTo(opts.To) {
		return fromStore(ctx, a, opts)
	}
	p.update(opts.To, func(state *State) { state.Running = true })
	wakes := p.wakes.Load()
	result, err := fromStore(ctx, a, opts)
	if err != nil {
		p.update(opts.To, func(state *State) { state.Running = false })
		return nil, err
	}
	p.remember(ctx, opts.To, result, wakes)
	return result, nil
}

func (p *Pusher) remember(ctx context.Context, to config.Destination, result *Result, wakes int64) {
	p.update(to, func(state *State) {
		*state = State{
			To:        state.To,
			Finished:  result.Finished,
			Succeeded: state.Succeeded,
			Charts:    len(result.Charts),
			Images:    len(result.Images),
			Sent:      result.Sent,
			Failed:    len(result.Failures),
			Failures:  firstProblems(result.Failures),
			Warnings:  firstProblems(result.Warnings),
			last:      result,
			wakes:     wakes,
		}
		if state.Failed == 0 {
			state.Succeeded = result.Finished
		}
		p.followers[to].ended.send()
	})
	if err := p.save(ctx); err != nil {
		p.log.Warn("the push's report will not outlast a restart", "error", err)
	}
}

func firstProblems(problems []report.Problem) []report.Problem {
	return append([]report.Problem{}, problems[:min(len(problems), maxProblems)]...)
}

func (p *Pusher) save(ctx context.Context) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	states := maps.Clone(p.states)
	p.mu.Unlock()
	for to, state := range states {
		state.Running = false
		state.Next = time.Time{}
		states[to] = state
	}
	return p.store.State.Save(ctx, savedState, states)
}
