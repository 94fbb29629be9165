package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// repairRounds lets a restored index show its missing manifests, and those their missing blobs.
const repairRounds = 4

// Loss is a blob or a manifest that the store needs and no longer has.
type Loss struct {
	store.Ref
	Manifest bool
	// Origin is that of the manifest which needs it.
	Origin store.Origin
	// Chart is set if the loss is a part of a mirrored chart that has a tag, or of a variant of one.
	Chart *graph.Node
	// File is the URL of the plain file that the loss is a part of, if it is.
	File string
}

// ErrNoSource means that only a person can bring lost content back.
var ErrNoSource error = problem.New(problem.NoSource, "no upstream can supply it").Fix("push or import what it affects again")

// Restorer gets lost content again.
type Restorer interface {
	// Restore stores the lost bytes, or says why it cannot.
	Restore(ctx context.Context, loss Loss) error
	// Origin returns the origin to assume in repo where a record is lost.
	Origin(repo string) store.Origin
}

// Repair is [Check] that also sets corrupt blobs aside, in atoll/damaged under the data folder,
// and restores what it can. It drops a name only if nothing is behind it and nothing can be.
func Repair(ctx context.Context, s *store.Store, restorer Restorer, progress func(done, total int64)) (*Checked, error) {
	turn, err := s.Maintain(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	checked, corrupt, err := check(ctx, s, turn, progress)
	if err != nil {
		return nil, err
	}
	checkedAt := time.Now()
	for d := range corrupt {
		if err := turn.SetAside(ctx, d); err != nil {
			return nil, err
		}
	}
	s.Reread() // what is missing may be cached as present
	defer turn.Reread()

	outcomes := map[digest.Digest]string{}
	found := checked.Damage
	for round := 0; len(checked.Damage) > 0 && round <= repairRounds; round++ {
		p, err := newPlan(ctx, s, turn, recorded(s))
		if err != nil {
			return nil, err
		}
		checked.Damage, err = p.crossCheck(ctx, nil)
		if err != nil {
			return nil, err
		}
		if round == repairRounds || !newRepair(p, restorer).mendAll(ctx, checked.Damage, outcomes) {
			break
		}
	}
	left := map[digest.Digest]bool{}
	for i, d := range checked.Damage {
		checked.Damage[i].Outcome = outcomes[d.what.Digest]
		left[d.what.Digest] = true
	}
	for _, d := range found {
		if !left[d.what.Digest] {
			d.Outcome = cmp.Or(outcomes[d.what.Digest], "set aside; nothing needs it")
			checked.Repaired = append(checked.Repaired, d)
		}
	}
	return checked, cmp.Or(context.Cause(ctx), record(ctx, s, turn, checked.Damage, checkedAt))
}

type repair struct {
	*plan
	restorer Restorer
	// charts holds the mirrored chart that each manifest is, or is a variant of.
	charts map[store.Ref]*graph.Node
}

func newRepair(p *plan, restorer Restorer) repair {
	charts := map[store.Ref]*graph.Node{}
	for _, n := range p.nodes {
		if n.Record.FromUpstream() && len(n.Tags) > 0 {
			for _, d := range append(n.Record.Variants(), n.Digest) {
				charts[store.Ref{Repo: n.Repo, Digest: d}] = n
			}
		}
	}
	return repair{plan: p, restorer: restorer, charts: charts}
}

// mendAll reports whether it mended anything.
func (r repair) mendAll(ctx context.Context, damage []Damage, outcomes map[digest.Digest]string) (progress bool) {
	for _, d := range damage {
		outcome, err := r.mend(ctx, d)
		if err != nil {
			outcome = err.Error()
		}
		outcomes[d.what.Digest] = outcome
		progress = progress || err == nil
	}
	return progress
}

func (r repair) mend(ctx context.Context, d Damage) (outcome string, err error) {
	switch d.kind {
	case faultTag:
		return r.mendTag(ctx, d)
	case faultRecord:
		return "begun anew; the next sync fills it in", r.turn.ResetRecord(ctx, d.what, r.restorer.Origin(d.what.Repo))
	}
	err = r.restoreBytes(ctx, d)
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
	if _, err := r.store.Manifests.Unnamed(ctx, d.what.Digest); err == nil {
		return "restored", r.turn.Relink(ctx, d.what)
	}
	removed, err := r.turn.RemoveDangling(ctx, d.what.Repo, d.tag)
	if !removed {
		return "it has been written anew", err
	}
	return "the tag was removed", err
}

// restoreBytes asks for the lost content through each repository that needs it, until one has it.
func (r repair) restoreBytes(ctx context.Context, d Damage) error {
	defer r.store.Hold(d.what.Digest)()
	if _, err := r.store.Blobs.Size(ctx, store.AnyRepo, d.what.Digest); !store.Lost(err) {
		return err
	}
	failure := ErrNoSource
	for _, n := range d.nodes {
		err := r.restorer.Restore(ctx, Loss{
			Ref:      store.Ref{Repo: n.Repo, Digest: d.what.Digest},
			Manifest: d.kind == faultManifest,
			Origin:   n.Record.Origin,
			Chart:    r.charts[n.Ref],
			File:     n.FileURL(),
		})
		if err == nil {
			return nil
		}
		if errors.Is(failure, ErrNoSource) { // a failure that may pass outranks it
			failure = err
		}
	}
	return failure
}

// relink names restored content in n's repository again.
func (r repair) relink(ctx context.Context, d Damage, n *graph.Node) error {
	if d.kind == faultBlob {
		return r.store.Blobs.Link(ctx, n.Repo, store.AnyRepo, d.what.Digest)
	}
	m, err := r.store.Manifests.Unnamed(ctx, d.what.Digest)
	if err != nil {
		return fmt.Errorf("it cannot be served as it is; delete it by its digest: %w", err)
	}
	return r.store.PutManifest(ctx, n.Repo, m, n.Record.Origin)
}

// dropManifest removes the name of a manifest that is gone for good, which would stop the collector.
func (r repair) dropManifest(ctx context.Context, d Damage, cause error) (outcome string, err error) {
	for _, n := range d.nodes {
		if n.Digest != d.what.Digest {
			return "", cause
		}
		if err := r.turn.Evict(ctx, store.Deletion{Ref: n.Ref}); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("its names were removed: %v", cause), nil
}
