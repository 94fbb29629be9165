package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// mendedLifetime is how long damage stays on record once it is mended, as a sign of a failing disk.
const mendedLifetime = 7 * 24 * time.Hour

// Damaged is a blob or a manifest whose stored bytes were found not to match its digest.
type Damaged struct {
	Digest digest.Digest `json:"digest"`
	Found  time.Time     `json:"found"`
	// Mended is when good bytes took its place. Until then it is not served.
	Mended time.Time `json:"mended,omitzero"`
	// Affects names the images and charts that need it, once that is worked out.
	Affects []string `json:"affects,omitempty"`
	// Failure says why it could not be fetched again.
	Failure string `json:"failure,omitempty"`
}

// Open reports whether it is still damaged.
func (d Damaged) Open() bool { return d.Mended.IsZero() }

// Damage is the record of what any read has found damaged. The bytes stay where they are until
// good ones arrive: a read may have failed only once, and they may be the only copy.
type Damage struct {
	files   *files
	changed func(feed.Change)
	news    chan struct{}
	found   atomic.Int64
	editing keyedMutex[digest.Digest]

	mu    sync.Mutex
	known map[digest.Digest]Damaged // nil until it is read
	// unreported is nil but on a replica, which leaves the record to the writer.
	unreported map[digest.Digest]time.Time
}

// List returns the damage that is open or was mended lately, the latest first.
func (dm *Damage) List(ctx context.Context) ([]Damaged, error) {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	if err := dm.load(ctx); err != nil {
		return nil, err
	}
	list := slices.AppendSeq([]Damaged{}, maps.Values(dm.known))
	list = slices.DeleteFunc(list, Damaged.expired)
	slices.SortFunc(list, func(a, b Damaged) int { return cmp.Or(b.Found.Compare(a.Found), cmp.Compare(a.Digest, b.Digest)) })
	return list, nil
}

// mendedSince is false for a time that a wrong clock has put in the future.
func (d Damaged) mendedSince(t time.Time) bool {
	return d.Mended.After(t) && !d.Mended.After(time.Now())
}

func (d Damaged) expired() bool { return !d.Open() && time.Since(d.Mended) > mendedLifetime }

// Open returns the damage that is not mended.
func (dm *Damage) Open(ctx context.Context) ([]Damaged, error) {
	list, err := dm.List(ctx)
	return slices.DeleteFunc(list, func(d Damaged) bool { return !d.Open() }), err
}

// News is ready after damage was found. It is for one receiver.
func (dm *Damage) News() <-chan struct{} { return dm.news }

// Found counts the damage that this process has found.
func (dm *Damage) Found() int64 { return dm.found.Load() }

// Describe adds what is affected by d, and why it could not be fetched again if it could not.
func (dm *Damage) Describe(ctx context.Context, d digest.Digest, affects []string, failure string) {
	dm.edit(ctx, d, func(record *Damaged) *Damaged {
		if record != nil {
			record.Affects = affects
			record.Failure = failure
		}
		return record
	})
}

// check returns an [ErrDamaged] if d is known to be damaged.
func (dm *Damage) check(ctx context.Context, d digest.Digest) error {
	record, err := dm.get(ctx, d)
	if record != nil && record.Open() {
		return damagedBlob(d)
	}
	return err
}

// note records that a read of d, which began at a time, gave other bytes. It returns that as an error.
func (dm *Damage) note(ctx context.Context, d digest.Digest, began time.Time) error {
	if dm.reportToWriter(d) {
		return damagedBlob(d)
	}
	isNew := false
	dm.edit(ctx, d, func(record *Damaged) *Damaged {
		if record != nil && (record.Open() || record.mendedSince(began)) {
			return record
		}
		isNew = true
		return &Damaged{Digest: d, Found: time.Now().UTC()}
	})
	if isNew {
		dm.found.Add(1)
		select {
		case dm.news <- struct{}{}:
		default:
		}
	}
	return damagedBlob(d)
}

// noteMended records that good bytes have taken the place of d's.
func (dm *Damage) noteMended(ctx context.Context, d digest.Digest) {
	dm.edit(ctx, d, func(record *Damaged) *Damaged {
		if record != nil && record.Open() {
			record.Mended = time.Now().UTC()
			record.Failure = ""
		}
		return record
	})
}

// forget drops the record of open damage, for bytes that nothing needs.
func (dm *Damage) forget(ctx context.Context, d digest.Digest) {
	dm.edit(ctx, d, func(record *Damaged) *Damaged {
		if record != nil && record.Open() {
			return nil
		}
		return record
	})
}

// sweep drops the records that have expired.
func (dm *Damage) sweep(ctx context.Context) {
	dm.mu.Lock()
	known := slices.Collect(maps.Keys(dm.known))
	dm.mu.Unlock()
	for _, d := range known {
		dm.edit(ctx, d, func(record *Damaged) *Damaged {
			if record != nil && record.expired() {
				return nil
			}
			return record
		})
	}
}
