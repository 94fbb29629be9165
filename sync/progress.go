package sync

import (
	"maps"
	"slices"
	"time"

	"github.com/atoll/atoll/sync/report"
)

// Progress is how far a running sync has come. It has no total, since only a chart's
// render tells what else is needed.
type Progress struct {
	Started time.Time `json:"started"`
	Done    int       `json:"done"`    // the charts and images that are complete
	Fetched int64     `json:"fetched"` // bytes, with those of downloads under way

	// Fetching holds the latest event of each download under way, sorted by subject.
	Fetching []report.Event `json:"fetching"`
}

// progressCounter adds up the events of one sync.
type progressCounter struct {
	started  time.Time
	done     int
	fetched  int64
	fetching map[string]*report.Event
}

func newProgressCounter() *progressCounter {
	return &progressCounter{started: time.Now().UTC(), fetching: map[string]*report.Event{}}
}

func (t *progressCounter) add(e report.Event) {
	if e.Kind == report.EventFetching {
		t.fetching[e.Subject] = &e
		return
	}
	delete(t.fetching, e.Subject)
	if e.Kind != report.EventFailed {
		t.done++
		t.fetched += e.Done
	}
}

func (t *progressCounter) progress() *Progress {
	p := &Progress{Started: t.started, Done: t.done, Fetched: t.fetched, Fetching: []report.Event{}}
	for _, subject := range slices.Sorted(maps.Keys(t.fetching)) {
		p.Fetching = append(p.Fetching, *t.fetching[subject])
		p.Fetched += t.fetching[subject].Done
	}
	return p
}
