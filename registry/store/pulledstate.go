package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	pulledNamesState = "pulled-names"

	// namesSaveTime is how long a name may go unsaved, and so what a crash can lose.
	namesSaveTime = 2 * time.Second

	// maxReportedNames bounds each list that a replica sends at once.
	maxReportedNames = 2000
)

// namesState is what is saved of [PulledNames], and what a replica reports.
type namesState struct {
	Pulls   []NamedPull `json:"pulls,omitempty"`
	Visits  []visit     `json:"visits,omitempty"`
	Dropped time.Time   `json:"dropped,omitzero"`
}

// List returns the last pull of each name, and its last failure, the latest first. Pulls up to
// the time dropped may be lacking, unless that is zero.
func (n *PulledNames) List(ctx context.Context) (pulls []NamedPull, dropped time.Time, err error) {
	n.saving.Lock()
	defer n.saving.Unlock()
	state, err := n.current(ctx)
	for _, v := range state.Visits {
		if v.Balance < 0 {
			state.Pulls = append(state.Pulls, v.pull())
		}
	}
	slices.SortFunc(state.Pulls, func(a, b NamedPull) int { return b.Time.Compare(a.Time) })
	return state.Pulls, state.Dropped, err
}

// current returns the saved state with this process's on top.
func (n *PulledNames) current(ctx context.Context) (state namesState, err error) {
	if err := n.load(ctx); err != nil {
		return state, err
	}
	n.sweep(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, list := range []map[PulledName]*NamedPull{n.served, n.unserved} {
		for _, pull := range list {
			state.Pulls = append(state.Pulls, *pull)
		}
	}
	for _, v := range n.visits {
		state.Visits = append(state.Visits, *v)
	}
	state.Dropped = n.dropped
	return state, nil
}

func (n *PulledNames) load(ctx context.Context) error {
	if n.loaded {
		return nil
	}
	var saved namesState
	err := n.store.State.Load(ctx, pulledNamesState, &saved)
	switch {
	case errors.Is(err, ErrDamaged):
		saved = namesState{Dropped: time.Now()}
	case err != nil && !errors.Is(err, ErrNotFound):
		return err
	}
	n.loaded = true
	n.mu.Lock()
	defer n.mu.Unlock()
	// The saved visits came first.
	later := n.visits
	n.visits = map[visitKey]*visit{}
	for _, v := range later {
		saved.Visits = append(saved.Visits, *v)
	}
	n.merge(saved)
	return nil
}

func (n *PulledNames) merge(state namesState) {
	for _, pull := range state.Pulls {
		n.add(pull)
	}
	for _, v := range state.Visits {
		n.addVisit(v)
	}
	n.noteDropped(state.Dropped)
}

func (n *PulledNames) saveSoon() {
	if n.timer == nil && !n.store.Bucket.follows() {
		n.timer = time.AfterFunc(namesSaveTime, func() { _ = n.save(context.Background()) }) // the next pull tries again
	}
}

// save writes what has changed.
func (n *PulledNames) save(ctx context.Context) error {
	n.saving.Lock()
	defer n.saving.Unlock()
	n.mu.Lock()
	timer := n.timer
	n.timer = nil
	n.mu.Unlock()
	if timer != nil {
		timer.Stop()
		n.unsaved = true
	}
	if !n.unsaved {
		return nil
	}
	state, err := n.current(ctx)
	if err == nil {
		err = n.store.State.Save(ctx, pulledNamesState, state)
	}
	n.unsaved = err != nil
	return err
}

// take returns a replica's next report, and forgets it.
func (n *PulledNames) take() (state namesState) {
	n.mu.Lock()
	defer n.mu.Unlock()
	state.Pulls = slices.Concat(takeValues(n.served), takeValues(n.unserved))
	state.Visits = takeValues(n.visits)
	state.Dropped = n.dropped
	return state
}

func takeValues[K comparable, V any](m map[K]*V) (values []V) {
	for key, value := range m {
		if len(values) == maxReportedNames {
			break
		}
		values = append(values, *value)
		delete(m, key)
	}
	return values
}

// noteReport adds what a replica has reported, or could not.
func (n *PulledNames) noteReport(state namesState) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.merge(state)
	if len(state.Pulls)+len(state.Visits) > 0 {
		n.saveSoon()
	}
}
