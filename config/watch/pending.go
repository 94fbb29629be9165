package watch

import (
	"time"

	"github.com/fsnotify/fsnotify"
)

// maxUnrelated bounds the names that are remembered as unrelated.
const maxUnrelated = 10_000

// pending gathers the events since the last reading, and says when the next is due.
type pending struct {
	// unrelated holds the unlisted entries that have led to a reading before. That found no
	// change, or there would be no next, so they are such as logs and editors' swap files.
	unrelated set

	events  int
	listed  time.Time // when the listed paths will have rested
	poll    time.Time // the latest time for a reading
	entries set       // the unlisted entries that changed; true for those that are new
	first   time.Time // of the events of those
	last    time.Time
}

func newPending(unrelated set) *pending { return &pending{unrelated: unrelated, entries: set{}} }

func (p *pending) listedChanged(now time.Time) {
	p.listed = now.Add(settleTime)
	p.pollFrom(now)
}

func (p *pending) pollFrom(now time.Time) {
	if p.poll.IsZero() {
		p.poll = now.Add(pollTime)
	}
}

func (p *pending) entryChanged(event fsnotify.Event, now time.Time) {
	if p.unrelated[event.Name] {
		p.pollFrom(now)
		return
	}
	isNew, seen := p.entries[event.Name]
	if isNew && event.Has(fsnotify.Remove|fsnotify.Rename) {
		delete(p.entries, event.Name) // a temporary file
		return
	}
	if len(p.entries) == 0 {
		p.first = now
	}
	if !seen {
		p.entries[event.Name] = event.Has(fsnotify.Create)
	}
	p.last = now
}

// due returns the time of the next reading, or zero if there is no reason for one.
func (p *pending) due() time.Time {
	rested := p.listed
	if len(p.entries) > 0 {
		entries := earlier(p.last.Add(settleTime), p.first.Add(entryTime))
		if entries.After(rested) {
			rested = entries
		}
	}
	return earlier(rested, p.poll)
}

// remember notes the entries that a reading is about to look at.
func (p *pending) remember() {
	if len(p.unrelated) > maxUnrelated {
		clear(p.unrelated)
	}
	for name := range p.entries {
		p.unrelated[name] = true
	}
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
