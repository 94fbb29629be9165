package store

import (
	"context"
	"errors"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/feed"
)

// cacheOf returns nil for a repository that does not exist. It reads no other, so that work on one costs the same in any store.
func (c *Catalog) cacheOf(ctx context.Context, repo string) (*repoCache, error) {
	cached, certain := c.find(repo)
	switch {
	case certain, !naming.Valid(repo):
		return cached, nil
	case c.files.bucket != nil:
		return c.discover(ctx, repo)
	}
	for {
		resets := c.resets.Load()
		_, err := c.lookedFor.Get(repo, func() (struct{}, error) {
			_, err := c.discover(ctx, repo)
			return struct{}{}, err
		})
		cached, _ = c.find(repo)
		if err != nil || c.resets.Load() == resets {
			return cached, err
		}
	}
}

func (c *Catalog) load(ctx context.Context) error {
	c.walking.Lock()
	defer c.walking.Unlock()
	for !c.complete() {
		resets := c.resets.Load()
		repos, err := c.files.repositoriesUnder(ctx, reposPath)
		if err != nil {
			return err
		}
		if _, err := gather(ctx, repos, c.discover); err != nil {
			return err
		}
		c.walked.Store(resets + 1)
	}
	return nil
}

// discover puts repo on the catalog if it has a manifest.
func (c *Catalog) discover(ctx context.Context, repo string) (*repoCache, error) {
	if has, err := c.hasManifests(ctx, repo); !has || !naming.Valid(repo) {
		return nil, err
	}
	return c.add(repo), nil
}

func (c *Catalog) hasManifests(ctx context.Context, repo string) (bool, error) {
	revisions, err := c.manifests.Revisions(ctx, repo)
	if err != nil || len(revisions) == 0 {
		return false, err
	}
	// A kill can leave a folder without its link, and SeaweedFS lists one for a while after that has gone.
	for _, d := range revisions {
		if err := c.manifests.Served(ctx, Ref{repo, d}); !errors.Is(err, ErrNotFound) {
			return err == nil, err
		}
	}
	if c.files.bucket != nil {
		return false, nil
	}
	tags, err := c.files.list(ctx, tagsPath(repo)) // one whose manifest has lost its link must stay in sight
	return len(tags) > 0, err
}

// dropIfEmpty takes a repository with no manifests off the catalog, and then tells the replicas.
func (c *Catalog) dropIfEmpty(ctx context.Context, repo string, tell func(feed.Change)) error {
	writes := c.writes.Load()
	has, err := c.hasManifests(ctx, repo)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && !has && c.caches[repo] != nil && c.writes.Load() == writes {
		delete(c.caches, repo)
		c.names = nil
		c.revision.Add(1)
		tell(feed.Change{Kind: emptiedRepo, Repo: repo})
	}
	return err
}
