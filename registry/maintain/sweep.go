package maintain

import (
	"context"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

func (c *collection) sweepBlobs(ctx context.Context) error {
	for _, d := range slices.Sorted(maps.Keys(c.Blobs)) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		file := c.Blobs[d]
		if c.users[d] > 0 || !file.Written.Before(c.policy.Before) || slices.ContainsFunc(c.links[d], c.newLink(ctx)) {
			continue
		}
		names := []digest.Digest{d}
		for _, link := range c.links[d] {
			names = append(names, link.Digest)
		}
		removed, err := c.unlessUsed(names, func() error {
			for _, link := range c.links[d] {
				if err := c.turn.Unlink(ctx, link); err != nil {
					return err
				}
			}
			return c.turn.RemoveBlob(ctx, d)
		})
		if err != nil {
			return err
		}
		if removed {
			c.result.Blobs++
			c.result.Freed += file.Size
			c.result.Size -= file.Size
		}
	}
	return nil
}

func (c *collection) newLink(ctx context.Context) func(store.Ref) bool {
	return func(link store.Ref) bool { return !c.turn.LinkedAt(ctx, link).Before(c.policy.Before) }
}

func (c *collection) sweepUploads(ctx context.Context) error {
	for repo := range c.Repos {
		count, size, err := c.store.Uploads.Sweep(ctx, repo, c.policy.Before, c.policy.DryRun)
		if err != nil {
			return err
		}
		c.result.Uploads += count
		c.result.Freed += size
	}
	count, size := c.store.Disk.SweepPartials(c.policy.Before, c.policy.DryRun)
	c.result.Uploads += count
	c.result.Freed += size
	return nil
}

func (c *collection) tidy(ctx context.Context) error {
	if c.policy.DryRun {
		return nil
	}
	if err := c.sweepLinks(ctx); err != nil {
		return err
	}
	return c.turn.Tidy(ctx, func(ref store.Ref) bool { return c.served[ref] }, c.policy.Before)
}

// sweepLinks removes the links that no manifest of their own repository needs. Their
// blobs are gone, or live on for another repository.
func (c *collection) sweepLinks(ctx context.Context) error {
	needed := map[store.Ref]bool{}
	for n, blobs := range c.blobsOf {
		if !c.served[n.Ref] {
			continue
		}
		for _, blob := range blobs {
			needed[store.Ref{Repo: n.Repo, Digest: blob.Digest}] = true
			needed[store.Ref{Repo: n.Repo, Digest: c.Stored(n.Repo, blob.Digest)}] = true
		}
	}
	for target, links := range c.links {
		for _, link := range links {
			if needed[link] || c.newLink(ctx)(link) {
				continue
			}
			_, err := c.unlessUsed([]digest.Digest{target, link.Digest}, func() error { return c.turn.Unlink(ctx, link) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}
