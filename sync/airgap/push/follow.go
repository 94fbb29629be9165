package push

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/retry"
	"github.com/atoll/atoll/sync/report"
)

// follower wakes the loop of one destination when there is something new to push, and when a push has ended.
type follower struct{ woken, ended signal }

// signal holds one event until it is taken. A nil one drops it.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wake has [Pusher.Follow] push now, or once more after the push that it is running.
func (p *Pusher) Wake() {
	p.wakes.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.followers {
		f.woken.send()
	}
}

// Follow keeps each registry in the config's pushTo filled, until ctx ends: when woken, and again after a failure.
// Offline no sync wakes it, so it also pushes at once and on the schedule. Run one at a time, and
// start what calls [Pusher.Wake] only once this has returned. wait returns when all has stopped.
func (p *Pusher) Follow(ctx context.Context, a *mirror.Archives) (wait func()) {
	var all sync.WaitGroup
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.followers)
	for _, to := range a.Config().PushTo {
		f := follower{woken: make(signal, 1), ended: make(signal, 1)}
		p.followers[to] = f
		if a.Config().Offline {
			p.wakes.Add(1)
			f.woken.send()
		}
		all.Go(func() { p.follow(ctx, a, to, f) })
	}
	return all.Wait
}

func (p *Pusher) follow(ctx context.Context, a *mirror.Archives, to config.Destination, f follower) {
	defer p.update(to, func(state *State) { state.Next = time.Time{} })
	pauses := retry.New()
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.ended: // also one that a command ran
			due = p.plan(a.Config(), to, pauses)
		case <-f.woken:
			p.logPush(p.CatchUp(ctx, a, Options{To: to}))
		case <-due:
			due = nil
			p.logPush(p.Push(ctx, a, Options{To: to}))
		}
	}
}

// plan returns a channel that fires when the next push is due even if nothing wakes the loop, or nil.
func (p *Pusher) plan(cfg *config.Config, to config.Destination, pauses backoff.BackOff) <-chan time.Time {
	failures := p.state(to).Failures
	next := retry.Next(pauses, failures, cfg.Schedule.Next(time.Now()))
	if len(failures) == 0 && !cfg.Offline {
		p.update(to, func(state *State) { state.Next = time.Time{} })
		return nil
	}
	p.update(to, func(state *State) { state.Next = next.UTC() })
	return time.After(time.Until(next))
}

func (p *Pusher) logPush(result *Result, stopped error) {
	if stopped != nil {
		return
	}
	log := p.log.With("to", result.To)
	for _, warning := range report.GroupRepeats(result.Warnings) {
		log.Warn("push warning", "subject", warning.Subject, "warning", warning.Message, "count", warning.Count)
	}
	for _, failure := range firstProblems(result.Failures) {
		log.Error("push failure", "subject", failure.Subject, "error", failure.Message)
	}
	for _, tag := range result.Moved {
		log.Info("tag moved", "tag", tag.Name, "from", tag.From, "to", tag.To)
	}
	log.Info("push finished", "charts", len(result.Charts), "images", len(result.Images), "failures", len(result.Failures), "bytes", result.Sent)
}
