package maintain

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// parallelHashes is how many blobs are hashed at once.
const parallelHashes = 16

// Checked is the outcome of a check.
type Checked struct {
	Blobs     int   `json:"blobs"`
	Size      int64 `json:"size"`
	Manifests int   `json:"manifests"`
	Tags      int   `json:"tags"`
	// Damage is what is wrong now, and Repaired what was.
	Damage   []Damage `json:"damage"`
	Repaired []Damage `json:"repaired"`
}

// Damage is one fault in the store.
type Damage struct {
	Problem string `json:"problem"`
	// Affects names the images and charts that do not work because of it.
	Affects []string `json:"affects"`
	// Outcome says what a repair did, or why it could not.
	Outcome string `json:"outcome,omitempty"`

	kind  faultKind
	what  store.Ref     // the blob or manifest, and one repository that has it
	file  digest.Digest // under which its bytes are stored
	tag   string
	nodes []*graph.Node // those that it affects directly
}

type faultKind int

const (
	faultBlob faultKind = iota
	faultManifest
	faultTag
	faultRecord
)

// Check rehashes every blob, and cross-checks tags, manifests and indexes. It changes
// only the record of damage. progress, if set, is told how many bytes are hashed.
func Check(ctx context.Context, s *store.Store, progress func(done, total int64)) (*Checked, error) {
	turn, err := s.Maintain(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	checked, _, err := check(ctx, s, turn, progress)
	if err != nil {
		return nil, err
	}
	_, err = describe(ctx, s, checked.Damage, time.Time{})
	return checked, err
}

func check(ctx context.Context, s *store.Store, turn *store.Maintenance, progress func(done, total int64)) (*Checked, map[digest.Digest]bool, error) {
	p, err := newPlan(ctx, s, turn, recorded(s))
	if err != nil {
		return nil, nil, err
	}
	checked := &Checked{Blobs: len(p.Blobs), Manifests: len(p.nodes), Repaired: []Damage{}}
	for _, file := range p.Blobs {
		checked.Size += file.Size
	}
	for _, repo := range p.Repos {
		checked.Tags += len(repo.Tags)
	}
	corrupt, err := p.rehash(ctx, &meter{total: checked.Size, report: progress})
	if err != nil {
		return nil, nil, err
	}
	checked.Damage, err = p.crossCheck(ctx, corrupt)
	return checked, corrupt, cmp.Or(context.Cause(ctx), err)
}

// rehash returns the blobs that do not match their digests.
func (p *plan) rehash(ctx context.Context, m *meter) (map[digest.Digest]bool, error) {
	var mu sync.Mutex
	corrupt := map[digest.Digest]bool{}
	return corrupt, parallel.Try(ctx, parallelHashes, slices.Collect(maps.Keys(p.Blobs)), func(ctx context.Context, d digest.Digest) error {
		err := p.store.Blobs.Rehash(ctx, d, m)
		if errors.Is(err, store.ErrDamaged) {
			mu.Lock()
			defer mu.Unlock()
			corrupt[d] = true
		}
		if store.Lost(err) {
			return nil
		}
		return err
	})
}
