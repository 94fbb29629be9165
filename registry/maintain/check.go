package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// recorded is the walk that tells what a fault affects.
func recorded(s *store.Store) Needs { return Needs{Source: graph.Stored(s)} }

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
	corrupt, err := p.rehash(ctx, &meter{total: checked.Size, tell: progress})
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

// crossCheck finds all that is named and not there, or not right.
func (p *plan) crossCheck(ctx context.Context, corrupt map[digest.Digest]bool) ([]Damage, error) {
	began := time.Now()
	found := findings{}
	for d := range corrupt {
		found.add(Damage{kind: faultBlob, what: store.Ref{Digest: d}, file: d, Problem: corruptProblem(d)})
	}
	for _, n := range p.nodes {
		damage := p.checkNode(n, corrupt)
		// A client may have deleted it, and then its parts, during the scan.
		if len(damage) > 0 && !errors.Is(p.store.Manifests.Served(ctx, n.Ref), store.ErrNotFound) {
			for _, d := range damage {
				d.nodes = []*graph.Node{n}
				found.add(d)
			}
		}
	}
	for name, repo := range p.Repos {
		for tag, d := range repo.Tags {
			if ref := (store.Ref{Repo: name, Digest: d}); !p.served[ref] && p.turn.Dangles(ctx, name, tag) {
				found.add(Damage{kind: faultTag, what: ref, tag: tag, Affects: []string{name + ":" + tag},
					Problem: fmt.Sprintf("the tag %s:%s points at no stored manifest", name, tag)})
			}
		}
	}
	return found.named(p.graph.Dependents()), p.store.UnavailableSince(began)
}

func corruptProblem(d digest.Digest) string { return fmt.Sprintf("%s does not match its digest", d) }

func (p *plan) checkNode(n *graph.Node, corrupt map[digest.Digest]bool) (damage []Damage) {
	add := func(kind faultKind, d digest.Digest, problem string) {
		damage = append(damage, Damage{kind: kind, what: store.Ref{Repo: n.Repo, Digest: d}, file: p.Stored(n.Repo, d), Problem: problem})
	}
	if n.RecordErr != nil {
		add(faultRecord, n.Digest, fmt.Sprintf("the record of %s cannot be read", n.Ref))
	}
	switch {
	case corrupt[n.Digest]:
		add(faultManifest, n.Digest, corruptProblem(n.Digest))
	case !slices.Contains(p.unreadable, n):
	case errors.Is(n.Err, store.ErrNotFound):
		add(faultManifest, n.Digest, fmt.Sprintf("%s is missing", n.Digest))
	default:
		add(faultManifest, n.Digest, fmt.Sprintf("%s is no manifest: %v", n.Digest, n.Err))
	}
	for _, blob := range p.blobsOf[n] {
		stored := p.Stored(n.Repo, blob.Digest)
		target, linked := p.Repos[n.Repo].Links[blob.Digest]
		_, exists := p.Blobs[stored]
		switch {
		case !linked && (n.Record.Partial || store.Foreign(blob)):
		case corrupt[stored]:
			add(faultBlob, blob.Digest, corruptProblem(stored))
		case !exists:
			add(faultBlob, blob.Digest, fmt.Sprintf("%s is missing", stored))
		case target == "":
			add(faultBlob, blob.Digest, fmt.Sprintf("%s has lost its link to %s", n.Repo, blob.Digest))
		}
	}
	for e := range n.Out() {
		needed := e.Kind == graph.Variant || e.Kind == graph.Child && !n.Record.Partial && !p.onlyABlob(e)
		if needed && !p.served[e.To.Ref] && (e.To.Err != nil || e.Kind == graph.Child) { // a variant may be newer than the scan
			add(faultManifest, e.Digest, fmt.Sprintf("%s lacks the manifest %s", n.Repo, e.Digest))
		}
	}
	return damage
}

// findings holds each problem once, with all the nodes that it affects.
type findings map[string]Damage

func (f findings) add(d Damage) {
	d.nodes = append(f[d.Problem].nodes, d.nodes...)
	f[d.Problem] = d
}

// named returns the damage, sorted, with the names of all that has or needs what is damaged.
func (f findings) named(dependents map[*graph.Node][]*graph.Edge) []Damage {
	damage := []Damage{}
	for _, d := range f {
		seen := map[*graph.Node]bool{}
		for queue := slices.Clone(d.nodes); len(queue) > 0; queue = queue[1:] {
			n := queue[0]
			if seen[n] {
				continue
			}
			seen[n] = true
			for _, e := range dependents[n] {
				queue = append(queue, e.From)
			}
			if len(n.Tags) > 0 || len(dependents[n]) == 0 {
				d.Affects = append(d.Affects, n.Names()...)
			}
		}
		d.Affects = append([]string{}, slices.Sorted(slices.Values(d.Affects))...)
		damage = append(damage, d)
	}
	slices.SortFunc(damage, func(a, b Damage) int { return cmp.Compare(a.Problem, b.Problem) })
	return damage
}
