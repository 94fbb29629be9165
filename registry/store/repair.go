package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// repairRounds lets a restored index show its missing manifests, and those their missing blobs.
const repairRounds = 4

// Loss is a blob or a manifest that the store needs and no longer has.
type Loss struct {
	Repo     string
	Digest   digest.Digest
	Manifest bool

	// If it is a part of a mirrored chart or of a copy of one, these describe the chart.
	Chart         *ChartRecord
	ChartManifest digest.Digest
	ChartTag      string
}

// ErrNoSource means that only a person can bring lost content back.
var ErrNoSource = errors.New("no upstream can supply it; push or import what it affects again")

// Restorer gets lost content again.
type Restorer interface {
	// Restore stores the lost bytes with [Store.PutBlob], or says why it cannot.
	Restore(ctx context.Context, loss Loss) error

	// Origin returns the origin to assume in repo where a record is lost.
	Origin(repo string) Origin
}

// Repair is [Store.Check] that also sets corrupt blobs aside, in atoll/damaged under the
// data folder, and restores what it can. It drops a name only if nothing is behind it
// and nothing can be.
func (s *Store) Repair(ctx context.Context, restorer Restorer, progress func(done, total int64)) (*Checked, error) {
	if s.maintenance.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.maintenance.Release(1)
	checked, corrupt, err := s.check(ctx, progress)
	if err != nil {
		return nil, err
	}
	for d, bad := range corrupt {
		if !bad {
			continue
		}
		if err := s.setAside(ctx, d); ignoreNotFound(err) != nil {
			return nil, err
		}
	}
	s.Reread() // what is missing may be cached as present
	defer s.Reread()
	defer s.catalog.tell(feed.Change{})
	r := repair{Store: s, restorer: restorer, outcomes: map[digest.Digest]string{}}
	found := checked.Damage
	for round := 0; len(checked.Damage) > 0 && round <= repairRounds; round++ {
		sv, err := s.survey(ctx)
		if err != nil {
			return nil, err
		}
		if checked.Damage, err = s.crossCheck(ctx, sv, nil); err != nil {
			return nil, err
		}
		if round == repairRounds || !r.mendAll(ctx, sv, checked.Damage) {
			break
		}
	}
	left := map[digest.Digest]bool{}
	for i, d := range checked.Damage {
		checked.Damage[i].Outcome, left[d.what.digest] = r.outcomes[d.what.digest], true
	}
	for _, d := range found {
		if !left[d.what.digest] {
			d.Outcome = cmp.Or(r.outcomes[d.what.digest], "set aside; nothing needs it")
			checked.Repaired = append(checked.Repaired, d)
		}
	}
	return checked, context.Cause(ctx)
}

// setAside moves a corrupt blob to where nothing serves it.
func (s *Store) setAside(ctx context.Context, d digest.Digest) error {
	defer s.catalog.tell(feed.Change{})
	defer s.blobs.Clear() // any repository may know its size
	return s.translate(s.driver.Move(ctx, blobPath(d), path.Join(damagedPath, d.Algorithm().String()+"-"+d.Encoded())))
}

type repair struct {
	*Store
	restorer Restorer
	outcomes map[digest.Digest]string
}

// mendAll reports whether it mended anything.
func (r repair) mendAll(ctx context.Context, sv *survey, damage []Damage) (progress bool) {
	charts := map[digestKey]*node{}
	for _, n := range sv.nodes {
		if n.record.Chart != nil {
			for _, d := range append(n.record.copies(), n.digest) {
				charts[digestKey{n.repo, d}] = n
			}
		}
	}
	for _, d := range damage {
		outcome, err := r.mend(ctx, d, charts)
		if err != nil {
			outcome = err.Error()
		}
		r.outcomes[d.what.digest], progress = outcome, progress || err == nil
	}
	return progress
}

func (r repair) mend(ctx context.Context, d Damage, charts map[digestKey]*node) (outcome string, err error) {
	switch d.kind {
	case faultTag:
		return r.mendTag(ctx, d)
	case faultRecord:
		defer r.editing.lock(d.what)()
		defer r.catalog.manifestChanged(d.what.repo, d.what.digest)
		record := Record{Origin: r.restorer.Origin(d.what.repo), Stored: time.Now().UTC(), Partial: true}
		return "begun anew; the next sync fills it in", r.writeRecord(ctx, d.what.repo, d.what.digest, record)
	}
	defer r.Hold(d.what.digest)()
	err = r.restoreBytes(ctx, d, charts)
	if errors.Is(err, ErrNoSource) && d.kind == faultManifest {
		return r.dropManifest(ctx, d, err)
	} else if err != nil {
		return "", err
	}
	for _, n := range d.nodes {
		if err := r.relink(ctx, d, n); err != nil {
			return "", err
		}
	}
	return "restored", nil
}

// mendTag gives a tag its manifest back if the bytes are still there, and else removes it.
func (r repair) mendTag(ctx context.Context, d Damage) (outcome string, err error) {
	repo := d.what.repo
	if m, err := r.readManifest(ctx, d.what); err == nil {
		defer r.editing.lock(d.what)()
		defer r.catalog.manifestChanged(repo, m.Digest)
		return "restored", r.link(ctx, revisionsPath(repo), m.Digest, m.Digest) // its record still holds
	}
	defer r.tagging.lock(tagKey{repo, d.tag})()
	if !r.dangles(ctx, repo, d.tag) {
		return "it has been written anew", nil
	}
	return "the tag was removed", r.removeTag(ctx, repo, d.tag)
}

// restoreBytes asks for the lost content through each repository that needs it, until one has it.
func (r repair) restoreBytes(ctx context.Context, d Damage, charts map[digestKey]*node) error {
	if has, err := r.HasBlob(ctx, d.what.digest); has || err != nil {
		return err
	}
	failure := ErrNoSource
	for _, n := range d.nodes {
		loss := Loss{Repo: n.repo, Digest: d.what.digest, Manifest: d.kind == faultManifest}
		if chart := charts[n.digestKey]; chart != nil && len(chart.tags) > 0 {
			loss.Chart, loss.ChartManifest, loss.ChartTag = chart.record.Chart, chart.digest, chart.tags[0]
		}
		if err := r.restorer.Restore(ctx, loss); err == nil {
			return nil
		} else if errors.Is(failure, ErrNoSource) { // a failure that may pass outranks it
			failure = err
		}
	}
	return failure
}

// relink names restored content in n's repository again.
func (r repair) relink(ctx context.Context, d Damage, n *node) error {
	defer r.catalog.manifestChanged(n.repo, n.digest)
	if d.kind == faultBlob {
		defer r.blobChanged(n.repo, d.what.digest)
		return r.link(ctx, layersPath(n.repo), d.what.digest, d.what.digest)
	}
	m, err := r.readManifest(ctx, digestKey{n.repo, d.what.digest})
	if err != nil {
		return fmt.Errorf("it cannot be served as it is; delete it by its digest: %w", err)
	}
	return r.PutManifest(ctx, n.repo, m, n.record.Origin)
}

// dropManifest removes the name of a manifest that is gone for good, which would stop the collector.
func (r repair) dropManifest(ctx context.Context, d Damage, cause error) (outcome string, err error) {
	for _, n := range d.nodes {
		if n.digest != d.what.digest {
			return "", cause
		}
		if err := r.removeManifest(ctx, n.digestKey, n.tags); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("its names were removed: %v", cause), nil
}
