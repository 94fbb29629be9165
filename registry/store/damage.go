package store

import (
	"cmp"
	"context"
	"errors"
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
		return rotten(d)
	}
	return err
}

// note records that a read of d, which began at a time, gave other bytes. It returns that as an error.
func (dm *Damage) note(ctx context.Context, d digest.Digest, began time.Time) error {
	if dm.leaveToWriter(d) {
		return rotten(d)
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
	return rotten(d)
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

func (dm *Damage) leaveToWriter(d digest.Digest) bool {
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

// reread has a replica read the record again when it is next needed.
func (dm *Damage) reread() {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	if dm.unreported != nil {
		dm.known = nil
	}
}

func (dm *Damage) get(ctx context.Context, d digest.Digest) (*Damaged, error) {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	if err := dm.load(ctx); err != nil {
		return nil, err
	}
	if record, ok := dm.known[d]; ok {
		return new(record), nil
	}
	return nil, nil
}

// edit replaces the record of d, where nil stands for none. The change holds for this process
// even if it cannot be saved, as on a full disk.
func (dm *Damage) edit(ctx context.Context, d digest.Digest, change func(*Damaged) *Damaged) {
	ctx = context.WithoutCancel(ctx)
	defer dm.editing.lock(d)()
	before, err := dm.get(ctx, d)
	if err != nil {
		return // the bucket is down, and the next read finds the same
	}
	var after *Damaged
	if before != nil {
		after = new(*before)
	}
	after = change(after)
	if before == after || sameJSON(before, after) || !dm.keep(d, after) {
		return
	}
	kind := changedDamage
	if after != nil && !after.Open() {
		kind = mendedDamage
	}
	defer dm.changed(feed.Change{Kind: kind})
	if after == nil {
		_ = dm.files.remove(ctx, damageRecordPath(d))
	} else {
		_ = dm.files.writeJSON(ctx, damageRecordPath(d), after)
	}
}

// keep puts a record in memory, and reports false on a replica.
func (dm *Damage) keep(d digest.Digest, record *Damaged) bool {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	switch {
	case dm.unreported != nil:
		return false
	case record == nil:
		delete(dm.known, d)
	default:
		dm.known[d] = *record
	}
	return true
}

// load needs mu. A record that cannot be read counts as open, until its blob is read again.
func (dm *Damage) load(ctx context.Context) error {
	if dm.known != nil {
		return nil
	}
	names, err := dm.files.list(ctx, damageRecordsPath)
	if err != nil {
		return err
	}
	known := map[digest.Digest]Damaged{}
	for _, name := range names {
		d := digestOfFile(name)
		if d == "" {
			continue
		}
		record := Damaged{}
		err := dm.files.readJSON(ctx, damageRecordPath(d), &record)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil && !errors.Is(err, ErrDamaged) {
			return err
		}
		record.Digest = d
		known[d] = record
	}
	dm.known = known
	return nil
}
