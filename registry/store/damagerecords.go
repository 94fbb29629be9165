package store

import (
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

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

// reread has a replica read the record again when it is next needed.
func (dm *Damage) reread() {
	dm.mu.Lock()
	defer dm.mu.Unlock()
	if dm.unreported != nil {
		dm.known = nil
	}
}
