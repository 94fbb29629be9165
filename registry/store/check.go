package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
)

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
	what  digestKey // the blob or manifest, and one repository that has it
	tag   string
	nodes []*node // those that it affects directly
}

type faultKind int

const (
	faultBlob faultKind = iota
	faultManifest
	faultTag
	faultRecord
)

// Check rehashes every blob, and cross-checks tags, manifests and indexes. It changes
// nothing, and runs beside other uses of the store. progress, if set, is told how many
// bytes are hashed.
func (s *Store) Check(ctx context.Context, progress func(done, total int64)) (*Checked, error) {
	if s.maintenance.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.maintenance.Release(1)
	checked, _, err := s.check(ctx, progress)
	return checked, err
}

func (s *Store) check(ctx context.Context, progress func(done, total int64)) (checked *Checked, corrupt map[digest.Digest]bool, err error) {
	sv, err := s.survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	checked = &Checked{Blobs: len(sv.blobs), Manifests: len(sv.nodes), Repaired: []Damage{}}
	for _, blob := range sv.blobs {
		checked.Size += blob.size
	}
	for _, repo := range sv.repos {
		checked.Tags += len(repo.tags)
	}
	if corrupt, err = s.rehash(ctx, sv, &meter{total: checked.Size, tell: progress}); err != nil {
		return nil, nil, err
	}
	checked.Damage, err = s.crossCheck(ctx, sv, corrupt)
	return checked, corrupt, cmp.Or(context.Cause(ctx), err)
}

// rehash returns the blobs that do not match their digests.
func (s *Store) rehash(ctx context.Context, sv *survey, m *meter) (map[digest.Digest]bool, error) {
	return gather(ctx, slices.Collect(maps.Keys(sv.blobs)), func(ctx context.Context, d digest.Digest) (bool, error) {
		return s.corrupt(ctx, d, m)
	})
}

// corrupt reports whether a blob does not match its digest. A read that fails counts on
// a disk, where it means a bad sector, but not in a bucket.
func (s *Store) corrupt(ctx context.Context, d digest.Digest, m *meter) (bool, error) {
	content, err := s.driver.Reader(ctx, blobPath(d), 0)
	if err != nil {
		return false, s.translate(err)
	}
	defer content.Close()
	verifier := d.Verifier()
	if _, err = io.Copy(verifier, meteredReader{ctx, content, m}); errors.Is(err, ErrUnavailable) {
		return false, err
	}
	return err != nil || !verifier.Verified(), context.Cause(ctx)
}

// crossCheck finds all that is named and not there, or not right.
func (s *Store) crossCheck(ctx context.Context, sv *survey, corrupt map[digest.Digest]bool) ([]Damage, error) {
	found, began := findings{}, time.Now()
	for d, bad := range corrupt {
		if bad {
			found.add(Damage{kind: faultBlob, what: digestKey{digest: d}, Problem: corruptProblem(d)})
		}
	}
	for _, n := range sv.sorted() {
		damage := sv.checkNode(n, corrupt)
		// A client may have deleted it, and then its parts, during the survey.
		if len(damage) > 0 && !errors.Is(s.statRevision(ctx, n.repo, n.digest), ErrNotFound) {
			for _, d := range damage {
				d.nodes = []*node{n}
				found.add(d)
			}
		}
	}
	for name, repo := range sv.repos {
		for tag, d := range repo.tags {
			if sv.nodes[digestKey{name, d}] == nil && s.dangles(ctx, name, tag) {
				found.add(Damage{kind: faultTag, what: digestKey{name, d}, tag: tag, Affects: []string{name + ":" + tag},
					Problem: fmt.Sprintf("the tag %s:%s points at no stored manifest", name, tag)})
			}
		}
	}
	return found.named(sv), s.UnavailableSince(began)
}

func corruptProblem(d digest.Digest) string { return fmt.Sprintf("%s does not match its digest", d) }

func (s *Store) dangles(ctx context.Context, repo, tag string) bool {
	d, err := s.readLink(ctx, currentPath(repo, tag))
	return err == nil && errors.Is(s.statRevision(ctx, repo, d), ErrNotFound)
}

func (sv *survey) checkNode(n *node, corrupt map[digest.Digest]bool) (damage []Damage) {
	add := func(kind faultKind, d digest.Digest, problem string) {
		damage = append(damage, Damage{kind: kind, what: digestKey{n.repo, d}, Problem: problem})
	}
	if n.recordDamaged {
		add(faultRecord, n.digest, fmt.Sprintf("the record of %s@%s cannot be read", n.repo, n.digest))
	}
	switch {
	case corrupt[n.digest]:
		add(faultManifest, n.digest, corruptProblem(n.digest))
	case errors.Is(n.unreadable, ErrNotFound):
		add(faultManifest, n.digest, fmt.Sprintf("%s is missing", n.digest))
	case n.unreadable != nil:
		add(faultManifest, n.digest, fmt.Sprintf("%s is no manifest: %v", n.digest, n.unreadable))
	}
	for _, blob := range n.blobs {
		stored := sv.stored(n.repo, blob.Digest)
		target, linked := sv.repos[n.repo].links[blob.Digest]
		_, exists := sv.blobs[stored]
		switch {
		case !linked && (n.record.Partial || Foreign(blob)):
		case corrupt[stored]:
			add(faultBlob, blob.Digest, corruptProblem(stored))
		case !exists:
			add(faultBlob, blob.Digest, fmt.Sprintf("%s is missing", stored))
		case target == "":
			add(faultBlob, blob.Digest, fmt.Sprintf("%s has lost its link to %s", n.repo, blob.Digest))
		}
	}
	parts := n.record.copies()
	if !n.record.Partial {
		parts = append(parts, n.children...)
	}
	for _, part := range parts {
		if sv.nodes[digestKey{n.repo, part}] == nil {
			add(faultManifest, part, fmt.Sprintf("%s lacks the manifest %s", n.repo, part))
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

// named returns the damage, sorted, with the names of all that owns or needs what is damaged.
func (f findings) named(sv *survey) []Damage {
	users := map[*node][]*node{}
	for _, n := range sv.nodes {
		for _, part := range slices.Concat(n.owns, n.needs) {
			users[part] = append(users[part], n)
		}
	}
	damage := []Damage{}
	for _, d := range f {
		seen := map[*node]bool{}
		for queue := slices.Clone(d.nodes); len(queue) > 0; queue = queue[1:] {
			if n := queue[0]; !seen[n] {
				seen[n], queue = true, append(queue, users[n]...)
				if len(n.tags) > 0 || len(users[n]) == 0 {
					d.Affects = append(d.Affects, n.names()...)
				}
			}
		}
		d.Affects = append([]string{}, slices.Sorted(slices.Values(d.Affects))...)
		damage = append(damage, d)
	}
	slices.SortFunc(damage, func(a, b Damage) int { return cmp.Compare(a.Problem, b.Problem) })
	return damage
}
