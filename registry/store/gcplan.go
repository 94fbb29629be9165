package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
)

// Policy says what the garbage collector may take.
type Policy struct {
	// Before is the start of the grace period: nothing written or used since is taken.
	Before time.Time

	// Mirrored content is evicted, least recently pulled first, if it was last pulled
	// before UnusedSince, or while the blobs exceed MaxSize. Zero turns each off.
	UnusedSince time.Time
	MaxSize     int64

	// Keep is never evicted, nor is anything that it needs.
	Keep []Ref
}

// Ref is a manifest in a repository.
type Ref struct {
	Repo   string        `json:"repo"`
	Digest digest.Digest `json:"digest"`
}

// gcPlan is what a collection will take, unless it comes into use first.
type gcPlan struct {
	*survey
	policy Policy

	units   []unit // to evict, in order
	uploads []uploadDir

	// users counts the manifests that keep each blob alive.
	users map[digest.Digest]int

	// links holds the links to each blob.
	links map[digest.Digest][]digestKey
}

// unit is an image or a chart, with all that nothing more recent needs too.
type unit struct {
	nodes    []*node // each before all that it owns or needs
	lastUsed time.Time
}

func (u unit) digests() (manifests []digest.Digest) {
	for _, n := range u.nodes {
		manifests = append(manifests, n.digest)
	}
	return manifests
}

type uploadDir struct {
	repo, id string
	size     int64
}

func (s *Store) planGC(ctx context.Context, policy Policy) (*gcPlan, error) {
	sv, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	p := &gcPlan{survey: sv, policy: policy, users: map[digest.Digest]int{}, links: map[digest.Digest][]digestKey{}}
	for _, n := range sv.sorted() {
		if n.unreadable != nil {
			return nil, fmt.Errorf("nothing was collected, because the manifest of %s cannot be read and may refer to anything (%w); run atoll check --repair",
				n.names()[0], n.unreadable)
		}
		for _, d := range sv.uses(n) {
			p.users[d]++
		}
	}
	began := time.Now()
	for name, repo := range sv.repos {
		for tag, d := range repo.tags {
			if _, stored := sv.blobs[d]; stored && sv.nodes[digestKey{name, d}] == nil && s.dangles(ctx, name, tag) {
				return nil, fmt.Errorf("nothing was collected, because %s:%s has lost the link to its manifest; run atoll check --repair", name, tag)
			}
		}
		for link := range repo.links {
			target := sv.stored(name, link)
			p.links[target] = append(p.links[target], digestKey{name, link})
		}
		if err := s.planUploads(ctx, p, name); err != nil {
			return nil, err
		}
	}
	if err := s.UnavailableSince(began); err != nil {
		return nil, err
	}
	if policy.MaxSize == 0 && policy.UnusedSince.IsZero() {
		return p, nil
	}
	pulled, err := s.lastPulls(ctx)
	p.units = p.evictable(pulled)
	return p, err
}

func (s *Store) planUploads(ctx context.Context, p *gcPlan, repo string) error {
	ids, err := s.list(ctx, uploadsPath(repo))
	for _, id := range ids {
		size, touched, statErr := s.uploadActivity(ctx, repo, id)
		if statErr != nil {
			return statErr
		}
		if touched.Before(p.policy.Before) {
			p.uploads = append(p.uploads, uploadDir{repo, id, size})
		}
	}
	return err
}

// uploadActivity returns how much an upload holds, and when it was last written.
func (s *Store) uploadActivity(ctx context.Context, repo, id string) (size int64, touched time.Time, err error) {
	for _, name := range []string{"", "startedat", "data"} { // in a bucket, only startedat has a time yet
		info, err := s.driver.Stat(ctx, path.Join(uploadsPath(repo), id, name))
		if err = s.translate(err); ignoreNotFound(err) != nil {
			return 0, touched, err
		} else if err == nil {
			if touched = latest(touched, info.ModTime()); name == "data" {
				size = info.Size()
			}
		}
	}
	return size, touched, nil
}

// evictable returns the units that the policy does not protect, least recently used first.
// Going from the most recent node down, each claims all that it reaches and is not yet
// claimed. So no unit is needed by a later one, and eviction may stop anywhere.
func (p *gcPlan) evictable(pulled pullTimes) []unit {
	nodes := p.sorted()
	lastUsed, owned := map[*node]time.Time{}, map[*node]bool{}
	var used func(*node) time.Time
	used = func(n *node) time.Time {
		if _, known := lastUsed[n]; !known {
			lastUsed[n] = latest(n.record.Stored, pulled[n.repo][n.digest])
			for _, part := range n.owns {
				owned[part] = owned[part] || part != n
				lastUsed[n] = latest(lastUsed[n], used(part)) // a pull of one platform is a pull of its index
			}
		}
		return lastUsed[n]
	}

	claimed := map[*node]bool{}
	for _, n := range nodes {
		if !used(n).Before(p.policy.Before) || !n.record.Origin.Mirrored() {
			n.reach(claimed)
		}
	}
	for _, ref := range p.policy.Keep {
		if n := p.nodes[digestKey{ref.Repo, ref.Digest}]; n != nil {
			n.reach(claimed)
		}
	}

	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Or(lastUsed[b].Compare(lastUsed[a]), falseFirst(owned[a], owned[b]))
	})
	var units []unit
	for _, n := range nodes {
		if !claimed[n] {
			units = append(units, unit{nodes: n.reach(claimed), lastUsed: lastUsed[n]})
		}
	}
	slices.Reverse(units)
	return units
}

// release takes an evicted unit out of the survey, and returns the bytes that this frees.
func (p *gcPlan) release(u unit) (freed int64) {
	for _, n := range u.nodes {
		delete(p.nodes, n.digestKey)
		for _, d := range p.uses(n) {
			if p.users[d]--; p.users[d] == 0 {
				freed += p.blobs[d].size
			}
		}
	}
	return freed
}

// liveSize returns the size of the blobs that manifests refer to.
func (p *gcPlan) liveSize() (size int64) {
	for d, blob := range p.blobs {
		if p.users[d] > 0 {
			size += blob.size
		}
	}
	return size
}

// unused returns the blobs that no manifest refers to.
func (p *gcPlan) unused() []digest.Digest {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.blobs)), func(d digest.Digest) bool { return p.users[d] > 0 })
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
