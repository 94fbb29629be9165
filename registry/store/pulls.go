package store

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
)

const (
	pullsState = "pulls"

	// pullsSaveTime is how long a pull may go unsaved. A crash makes content look that much older.
	pullsSaveTime = time.Minute
)

// PullTimes holds the last pull of each manifest, by repository.
type PullTimes map[string]map[digest.Digest]time.Time

// Pulls remembers when content was last used, for retention.
type Pulls struct {
	// Names has what clients asked for, where the rest has what they got.
	Names *PulledNames

	state    *State
	reported bool // a replica reports its pulls, and saves none

	saving sync.Mutex

	mu     sync.Mutex
	recent map[Ref]time.Time
	timer  *time.Timer
}

// Note records that a client was given a stored manifest.
func (p *Pulls) Note(repo string, d digest.Digest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent[Ref{repo, d}] = time.Now()
	if p.timer == nil && !p.reported {
		p.timer = time.AfterFunc(pullsSaveTime, func() { _ = p.save(context.Background(), nil) }) // the next pull tries again
	}
}

// Since reports whether this process has served a manifest after t.
func (p *Pulls) Since(key Ref, t time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.recent[key].After(t)
}

// Last returns the saved pulls, with this process's on top.
func (p *Pulls) Last(ctx context.Context) (PullTimes, error) {
	times := PullTimes{}
	if err := p.state.Load(ctx, pullsState, &times); err != nil && !Lost(err) {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, t := range p.recent {
		if times[key.Repo] == nil {
			times[key.Repo] = map[digest.Digest]time.Time{}
		}
		times[key.Repo][key.Digest] = t
	}
	return times, nil
}

// Forget drops the pulls of manifests that are gone. A time that is left over does no harm.
func (p *Pulls) Forget(ctx context.Context, gone []Ref) { _ = p.save(ctx, gone) }

// save writes the pulls, less those of the manifests that are gone.
func (p *Pulls) save(ctx context.Context, gone []Ref) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	due := p.timer != nil
	if due {
		p.timer.Stop()
		p.timer = nil
	}
	for _, key := range gone {
		delete(p.recent, key)
	}
	p.mu.Unlock()
	if !due && len(gone) == 0 {
		return nil
	}

	times, err := p.Last(ctx)
	if err != nil {
		return err
	}
	for _, key := range gone {
		delete(times[key.Repo], key.Digest)
	}
	maps.DeleteFunc(times, func(_ string, pulled map[digest.Digest]time.Time) bool { return len(pulled) == 0 })
	return p.state.Save(ctx, pullsState, times)
}
