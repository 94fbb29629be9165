package maintain

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// Mend gets again what is on record as damaged, and notes there what it affects and what failed.
// Unlike [Repair] it rehashes nothing else and drops no name, so it needs no person's word.
func Mend(ctx context.Context, s *store.Store, restorer Restorer) error {
	turn, err := s.Maintain(ctx)
	if err != nil {
		return err
	}
	defer turn.End()
	began := time.Now()
	corrupt, err := stillDamaged(ctx, s)
	if err != nil || len(corrupt) == 0 {
		return err
	}
	p, err := newPlan(ctx, s, turn, recorded(s))
	if err != nil {
		return err
	}
	damage, err := p.crossCheck(ctx, corrupt)
	if err != nil {
		return err
	}
	if len(p.unreadable) > 0 {
		began = time.Time{} // such a manifest may need anything, so nothing is discarded
	}
	if err := record(ctx, s, turn, damage, began); err != nil {
		return err
	}
	defer turn.Reread() // a chart may be one again
	r := newRepair(p, restorer)
	for _, d := range damage {
		if !corrupt[d.file] || len(d.nodes) == 0 {
			continue
		}
		if err := r.restoreBytes(ctx, d); err != nil && ctx.Err() == nil {
			s.Damage.Describe(ctx, d.file, d.Affects, err.Error())
		}
	}
	return context.Cause(ctx)
}

// stillDamaged reads again what is on record as damaged.
func stillDamaged(ctx context.Context, s *store.Store) (map[digest.Digest]bool, error) {
	open, err := s.Damage.Open(ctx)
	corrupt := map[digest.Digest]bool{}
	for _, known := range open {
		err := s.Blobs.Rehash(ctx, known.Digest, io.Discard)
		if store.Lost(err) {
			corrupt[known.Digest] = true
		} else if err != nil {
			return nil, err
		}
	}
	return corrupt, err
}

// describe adds to the store's record of damage what each affects. It returns what was found
// before a time and affects nothing.
func describe(ctx context.Context, s *store.Store, damage []Damage, before time.Time) (unneeded []digest.Digest, err error) {
	needed := map[digest.Digest]Damage{}
	for _, d := range damage {
		if len(d.nodes) > 0 {
			needed[d.file] = d
		}
	}
	open, err := s.Damage.Open(ctx)
	for _, known := range open {
		if d, ok := needed[known.Digest]; ok {
			s.Damage.Describe(ctx, known.Digest, d.Affects, cmp.Or(d.Outcome, known.Failure))
		} else if known.Found.Before(before) {
			unneeded = append(unneeded, known.Digest)
		}
	}
	return unneeded, err
}

// record is describe that also discards what affects nothing.
func record(ctx context.Context, s *store.Store, turn *store.Maintenance, damage []Damage, before time.Time) error {
	unneeded, err := describe(ctx, s, damage, before)
	for _, d := range unneeded {
		err = cmp.Or(err, turn.Discard(ctx, d))
	}
	return err
}
