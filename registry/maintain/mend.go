package maintain

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// Mending is the work of getting one damaged file again. It can run outside [store.Store.Maintain].
type Mending struct {
	Digest digest.Digest
	// Repo is one that needs it.
	Repo string

	repair repair
	damage Damage
}

// PlanMending notes in the store's record of damage what each affects, and returns the work of
// getting it again. Unlike [Repair] it drops no name, so a daemon may do it unasked.
func PlanMending(ctx context.Context, s *store.Store, restorer Restorer) ([]Mending, error) {
	turn, err := s.Maintain(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	began := time.Now()
	corrupt, err := stillDamaged(ctx, s)
	if err != nil || len(corrupt) == 0 {
		return nil, err
	}
	p, err := newPlan(ctx, s, turn, recorded(s))
	if err != nil {
		return nil, err
	}
	damage, err := p.crossCheck(ctx, corrupt)
	if err != nil {
		return nil, err
	}
	if len(p.unreadable) > 0 {
		began = time.Time{} // such a manifest may need anything, so nothing is discarded
	}
	var work []Mending
	r := newRepair(p, restorer)
	for _, d := range damage {
		if corrupt[d.file] && len(d.nodes) > 0 {
			work = append(work, Mending{Digest: d.file, Repo: d.what.Repo, repair: r, damage: d})
		}
	}
	return work, record(ctx, s, turn, damage, began)
}

// Run puts a failure on record too.
func (m Mending) Run(ctx context.Context) error {
	err := m.repair.restoreBytes(ctx, m.damage)
	if err != nil && ctx.Err() == nil {
		m.repair.store.Damage.Describe(ctx, m.Digest, m.damage.Affects, err.Error())
	}
	return err
}

// stillDamaged reads again what is on record as damaged.
func stillDamaged(ctx context.Context, s *store.Store) (map[digest.Digest]bool, error) {
	open, err := s.Damage.Open(ctx)
	corrupt := map[digest.Digest]bool{}
	for _, known := range open {
		err := s.Blobs.Rehash(ctx, known.Digest, io.Discard)
		if stopsReading(ctx, err) {
			return nil, err
		} else if err != nil {
			corrupt[known.Digest] = true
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
