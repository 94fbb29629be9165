package maintain

import (
	"context"
	"errors"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Policy says what the garbage collector may take.
type Policy struct {
	// Before is the start of the grace period: nothing written or used since is taken.
	Before time.Time
	// Mirrored content is evicted, least recently pulled first, if it was last pulled
	// before UnusedSince, or while the blobs exceed MaxSize. Zero turns each off.
	UnusedSince time.Time
	MaxSize     int64
	// Keep, if set, returns the rule for a repository, or nil. Rules take content of any origin.
	Keep func(repo string) *config.KeepRule
	// Importing means that an import is unfinished, so that rules take nothing that was imported.
	Importing bool
	// Needs says what is never evicted. Its Source must be set for any eviction.
	Needs  Needs
	DryRun bool
}

// Evicts reports whether the policy gives up any content.
func (p Policy) Evicts() bool { return p.Keep != nil || p.evictsMirrored() }

func (p Policy) evictsMirrored() bool { return p.MaxSize > 0 || !p.UnusedSince.IsZero() }

// Collected is what a garbage collection took, or in a dry run would take.
type Collected struct {
	DryRun  bool      `json:"dryRun,omitempty"`
	Evicted []Evicted `json:"evicted"`
	Blobs   int       `json:"blobs"`   // how many went
	Uploads int       `json:"uploads"` // how many abandoned uploads and downloads went
	Freed   int64     `json:"freed"`   // the bytes of both
	// Size is that of the blobs that remain.
	Size int64 `json:"size"`
	// Warnings say why a keep rule took less than it might, or took what may be wanted.
	Warnings []string `json:"warnings,omitempty"`
}

// Collect takes blobs that nothing refers to, abandoned uploads, and the content
// that the policy gives up.
func Collect(ctx context.Context, s *store.Store, policy Policy) (*Collected, error) {
	turn, err := s.Maintain(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	if now := time.Now(); policy.Before.After(now) {
		policy.Before = now // or a manifest stored during the scan could lose its blobs
	}
	if !policy.Evicts() {
		policy.Needs = ownParts(s)
	}
	if policy.Keep != nil {
		policy.Needs.Filter.Excused = true
		turn.Committed() // from here on, the rules hear of what the scan may miss
	}
	p, err := newPlan(ctx, s, turn, policy.Needs)
	if err != nil {
		return nil, err
	}
	if err := p.checkSound(ctx, "collected"); err != nil {
		return nil, err
	}
	c := &collection{plan: p, policy: policy, users: p.users(), links: map[digest.Digest][]store.Ref{}}
	c.result = &Collected{DryRun: policy.DryRun, Evicted: []Evicted{}}
	for _, blob := range p.Blobs {
		c.result.Size += blob.Size
	}
	for name, repo := range p.Repos {
		for link := range repo.Links {
			target := p.Stored(name, link)
			c.links[target] = append(c.links[target], store.Ref{Repo: name, Digest: link})
		}
	}
	// An eviction needs room for its line in the audit log, and the sweeps make that for the next run.
	evictErr := c.retain(ctx)
	if evictErr != nil && !errors.Is(evictErr, store.ErrFull) {
		return nil, evictErr
	}
	for _, step := range []func(context.Context) error{c.sweepBlobs, c.sweepUploads, c.tidy} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if evictErr != nil {
		return nil, evictErr
	}
	return c.result, nil
}

// collection carries out a policy.
type collection struct {
	*plan
	policy Policy
	result *Collected
	users  map[digest.Digest]int
	links  map[digest.Digest][]store.Ref // to each file

	// These are set if the policy evicts.
	pulled    store.PullTimes
	immutable map[*graph.Node]bool
	removed   []store.Ref
}

// unlessUsed runs remove if none of digests was in use within the grace period.
func (c *collection) unlessUsed(digests []digest.Digest, remove func() error) (removed bool, err error) {
	if c.policy.DryRun {
		remove = func() error { return nil }
	}
	return c.turn.UnlessUsed(digests, c.policy.Before, remove)
}
