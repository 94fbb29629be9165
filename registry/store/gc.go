package store

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/opencontainers/go-digest"
)

// Collected is what a garbage collection took, or in a dry run would take.
type Collected struct {
	DryRun  bool      `json:"dryRun,omitempty"`
	Evicted []Evicted `json:"evicted"`
	Blobs   int       `json:"blobs"`
	Uploads int       `json:"uploads"`
	Freed   int64     `json:"freed"`

	// Size is that of the blobs that remain.
	Size int64 `json:"size"`
}

// Evicted is a mirrored image or chart that retention removed, with what only it needed.
type Evicted struct {
	Names    []string  `json:"names"`
	LastUsed time.Time `json:"lastUsed"`
}

// Collect takes blobs that nothing refers to, abandoned uploads, and the mirrored content
// that the policy gives up. It runs beside every other use of the store: it plans from a
// survey, and then takes each thing only if nobody has used it since policy.Before.
func (s *Store) Collect(ctx context.Context, policy Policy, dryRun bool) (*Collected, error) {
	if s.maintenance.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.maintenance.Release(1)
	if now := time.Now(); policy.Before.After(now) {
		policy.Before = now // or a manifest stored during the survey could lose its blobs
	}
	plan, err := s.planGC(ctx, policy)
	if err != nil {
		return nil, err
	}
	c := &collection{Store: s, plan: plan, Collected: Collected{DryRun: dryRun, Evicted: []Evicted{}}}
	for _, blob := range plan.blobs {
		c.Size += blob.size
	}
	for _, step := range []func(context.Context) error{c.evict, c.sweepBlobs, c.sweepUploads, c.tidy} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return new(c.Collected), nil // a pointer into c would keep the whole survey in memory
}

// collection carries out a plan.
type collection struct {
	*Store
	Collected
	plan *gcPlan
}

// unlessUsed runs remove if none of digests was in use within the grace period, and
// keeps anyone from taking them up meanwhile.
func (c *collection) unlessUsed(digests []digest.Digest, remove func() error) (removed bool, err error) {
	c.leases.removing.Lock()
	defer c.leases.removing.Unlock()
	if c.leases.usedSince(digests, c.plan.policy.Before) {
		return false, nil
	}
	if c.DryRun {
		return true, nil
	}
	return true, remove()
}

func (c *collection) evict(ctx context.Context) error {
	policy, live, spared := c.plan.policy, c.plan.liveSize(), map[*node]bool{}
	var gone []digestKey
	for _, u := range c.plan.units {
		if !u.lastUsed.Before(policy.UnusedSince) && (policy.MaxSize == 0 || live <= policy.MaxSize) {
			break
		}
		removed, err := c.evictUnit(ctx, u, spared)
		if err != nil {
			return err
		} else if !removed {
			for _, n := range u.nodes {
				n.reach(spared)
			}
			continue
		}
		live -= c.plan.release(u)
		evicted := Evicted{LastUsed: u.lastUsed.UTC()}
		for i, n := range u.nodes {
			gone = append(gone, n.digestKey)
			if i == 0 || n.hasOwnTag() {
				evicted.Names = append(evicted.Names, n.names()...)
			}
		}
		c.Evicted = append(c.Evicted, evicted)
	}
	if !c.DryRun {
		_ = c.savePulls(ctx, gone) // on a full disk, the sweep must still make room
	}
	return nil
}

func (c *collection) evictUnit(ctx context.Context, u unit, spared map[*node]bool) (removed bool, err error) {
	for _, n := range u.nodes {
		if spared[n] || c.pulls.pulledSince(n.digestKey, c.plan.policy.Before) {
			return false, nil
		}
	}
	return c.unlessUsed(u.digests(), func() error {
		for _, n := range u.nodes {
			if err := c.removeManifest(ctx, n.digestKey, n.tags); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *collection) sweepBlobs(ctx context.Context) error {
	for _, d := range c.plan.unused() {
		links, blob := c.plan.links[d], c.plan.blobs[d]
		names, written := []digest.Digest{d}, blob.written
		for _, link := range links {
			names = append(names, link.digest)
			written = latest(written, c.linkedAt(ctx, link))
		}
		if err := context.Cause(ctx); err != nil {
			return err
		} else if !written.Before(c.plan.policy.Before) {
			continue
		}
		removed, err := c.unlessUsed(names, func() error {
			for _, link := range links {
				if err := c.unlink(ctx, link.repo, link.digest); err != nil {
					return err
				}
			}
			return c.remove(ctx, path.Dir(blobPath(d)))
		})
		if err != nil {
			return err
		} else if removed {
			c.Blobs, c.Freed, c.Size = c.Blobs+1, c.Freed+blob.size, c.Size-blob.size
		}
	}
	return nil
}

// linkedAt returns when a link was written, which tells of a mount from before a restart.
func (c *collection) linkedAt(ctx context.Context, link digestKey) time.Time {
	info, err := c.driver.Stat(ctx, linkPath(layersPath(link.repo), link.digest))
	if errors.Is(err, ErrUnavailable) {
		return time.Now() // it may be new
	} else if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (c *collection) sweepUploads(ctx context.Context) error {
	for _, upload := range c.plan.uploads {
		if !c.sessions.claimIdle(upload.id, c.plan.policy.Before, c.DryRun) {
			continue
		}
		c.Uploads, c.Freed = c.Uploads+1, c.Freed+upload.size
		if c.DryRun {
			continue
		}
		err := c.remove(ctx, path.Join(uploadsPath(upload.repo), upload.id))
		if c.sessions.end(upload.id); err != nil {
			return err
		}
	}
	return nil
}
