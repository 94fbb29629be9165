package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// report is what a replica tells the writer.
type report struct {
	Seen   feed.Position `json:"seen"`
	Pulled []Ref         `json:"pulled,omitempty"`
	Names  namesState    `json:"names,omitzero"`

	// Found are the blobs that clients were told of, and so will not push.
	Found []digest.Digest `json:"found,omitempty"`
	// Damaged are those that did not match their digests.
	Damaged []digest.Digest `json:"damaged,omitempty"`
}

// maxReported bounds each list of a report.
const maxReported = 10_000

// CatchUp makes a replica's reads show all that is written so far. ask carries a report to
// the writer's [Bucket.TakeReport], and its answer back. If it fails, the next report says the same again.
func (b *Bucket) CatchUp(ask func(report json.RawMessage) (news json.RawMessage, err error)) error {
	r := report{
		Seen:    b.reader.Position(),
		Pulled:  b.pulls.take(),
		Names:   b.pulls.Names.take(),
		Found:   b.leases.take(),
		Damaged: b.damage.take(),
	}
	var news feed.Page
	text, err := json.Marshal(r)
	if err == nil {
		text, err = ask(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &news)
	}
	if err != nil {
		b.noteUse(r)
		return err
	}
	b.reader.Apply(news)
	return nil
}

// TakeReport counts a replica's use of content as the writer's own, and returns what it has missed.
func (b *Bucket) TakeReport(text json.RawMessage) (news json.RawMessage, err error) {
	var r report
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, err
	}
	b.noteUse(r)
	return json.Marshal(b.writer.Since(r.Seen))
}

func (b *Bucket) noteUse(r report) {
	for _, ref := range r.Pulled {
		b.pulls.Note(ref.Repo, ref.Digest)
	}
	b.pulls.Names.noteReport(r.Names)
	for _, d := range r.Damaged {
		if d.Validate() == nil {
			_ = b.damage.note(context.Background(), d, time.Now()) // the writer reads it again before it mends it
		}
	}
	if len(r.Found) > 0 { // a lease waits for the collector
		b.leases.hold(r.Found...)()
	}
}

func (p *Pulls) take() []Ref {
	p.mu.Lock()
	defer p.mu.Unlock()
	return takeKeys(p.recent)
}

func (l *leases) take() []digest.Digest {
	l.mu.Lock()
	defer l.mu.Unlock()
	return takeKeys(l.unreported)
}

func takeKeys[K comparable](times map[K]time.Time) []K {
	keys := slices.Collect(maps.Keys(times))
	keys = keys[:min(len(keys), maxReported)]
	for _, key := range keys {
		delete(times, key)
	}
	return keys
}

func (dm *Damage) reportToWriter(d digest.Digest) bool {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	if dm.unreported != nil {
		dm.unreported[d] = time.Now()
	}
	return dm.unreported != nil
}

// take returns what a replica has found since it last reported.
func (dm *Damage) take() []digest.Digest {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	return takeKeys(dm.unreported)
}
