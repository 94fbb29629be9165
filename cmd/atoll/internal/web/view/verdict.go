package view

import (
	"cmp"
	"context"
	"time"

	"github.com/atoll/atoll/sync"
)

// Verdict is that of atoll verify on a chart, a source or the whole store.
type Verdict string

// A thing is Ready where atoll verify succeeds, and Incomplete where it fails.
const (
	Ready            Verdict = "ready"
	Incomplete       Verdict = "incomplete"
	Checking         Verdict = "checking" // it is not known yet
	Hidden           Verdict = "hidden"   // a chart needs something that the caller may not pull
	VendoredFallback Verdict = "standIn"  // a chart is a vendored copy, served by exact version only
)

// Verification says how new a verdict is. Only a check that began after the request counts, since a file can be lost at any time.
type Verification struct {
	Verdict Verdict `json:"verdict"`
	// Since is the value of the parameter since with which to ask again while it is [Checking].
	Since time.Time `json:"since"`
	// Checked is when the last check ended. While it is Checking, the problems are that one's, unless a sync has come between.
	Checked time.Time `json:"checkedAt,omitzero"`
}

// smallStore is the most tags with which a request waits for a check. A larger store's pages come at once.
const smallStore = 1000

// verification returns the last outcome of a check. None is started during a sync, which
// it would slow down only to find that what is being fetched is missing.
func verification[T any](ctx context.Context, v *Views, q Query, check *background[T], fails func(T) bool) (outcome[T], Verification) {
	last := check.peek()
	current := false
	if !v.service.Scheduler.State().Running {
		last, current = check.get(ctx, later(q.since, v.lastSync().Finished), v.isSmall(ctx))
	}
	result := Verification{Since: q.since, Checked: last.finished.UTC()}
	switch {
	case !current:
		result.Verdict = Checking
	case last.err != nil || fails(last.value):
		result.Verdict = Incomplete
	default:
		result.Verdict = Ready
	}
	return last, result
}

func (v *Views) isSmall(ctx context.Context) bool {
	repos, err := v.store.Catalog.All(ctx)
	tags := 0
	for _, repo := range repos {
		tags += len(repo.Tags)
	}
	return err == nil && tags <= smallStore
}

// lastSync is empty if there has been none.
func (v *Views) lastSync() *sync.Report {
	return cmp.Or(v.service.Scheduler.State().Last, &sync.Report{})
}
