package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/cache"
)

// Catalog knows the repositories, and what is derived from each. It is read from storage
// on first use; after that, writes tell it what to read again.
type Catalog struct {
	files     *files
	manifests *Manifests
	tags      *Tags

	walking sync.Mutex
	resets  atomic.Uint64
	walked  atomic.Uint64 // more than resets if every repository has a cache
	writes  atomic.Uint64

	// revision moves on after each change.
	revision atomic.Uint64
	origins  originsCache
	// lookedFor holds the names that were looked for on the disk, while not all repositories are known.
	lookedFor *cache.Cache[string, struct{}]

	mu     sync.Mutex
	caches map[string]*repoCache
	names  []string // sorted; nil when it must be made anew
}

func newCatalog(f *files, manifests *Manifests, tags *Tags) *Catalog {
	const names = 4096
	return &Catalog{files: f, manifests: manifests, tags: tags, lookedFor: cache.New[string](names, cache.One[struct{}])}
}

func (c *Catalog) complete() bool { return c.walked.Load() > c.resets.Load() }

// reset forgets all. Unlike [Catalog.forgetContents], it waits for no reader.
func (c *Catalog) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lookedFor.Clear() // first, so that who sees the new count finds no name from before it
	c.resets.Add(1)
	c.caches = nil
	c.names = nil
	c.revision.Add(1)
}

// forgetContents has each repository read again.
func (c *Catalog) forgetContents() {
	for _, cached := range c.all() {
		cached.forget()
	}
	c.revision.Add(1)
}

func (c *Catalog) drop(repo string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.caches, repo)
	c.names = nil
	c.revision.Add(1)
}

// find returns the cache of repo, and whether its having none means that it does not exist.
func (c *Catalog) find(repo string) (_ *repoCache, certain bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.caches[repo]
	return cached, cached != nil || c.complete()
}

// sorted returns the names, unless some are yet to be read.
func (c *Catalog) sorted() ([]string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.names == nil {
		c.names = slices.Sorted(maps.Keys(c.caches))
	}
	return c.names, c.complete()
}

func (c *Catalog) all() map[string]*repoCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.caches)
}

func (c *Catalog) add(repo string) *repoCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes.Add(1)
	if c.caches == nil {
		c.caches = map[string]*repoCache{}
	}
	if c.caches[repo] == nil {
		c.caches[repo] = &repoCache{}
		c.names = nil
	}
	return c.caches[repo]
}

func (c *Catalog) tagChanged(repo, tag string) {
	cached := c.add(repo)
	cached.tags.staleTags.add(tag)
	if naming.FileTag(tag) {
		cached.noFileTag.Store(false)
	}
	cached.revision.Add(1)
	c.revision.Add(1)
}

// manifestStoredAgain is for a write that is no news, unless it has mended something.
func (c *Catalog) manifestStoredAgain(ref Ref) {
	cached, _ := c.find(ref.Repo)
	if cached == nil {
		return
	}
	cached.referrers.stale.add(ref.Digest)
	if cached.tags.metDamage.Load() {
		cached.tags.staleManifests.add(ref.Digest)
		c.revision.Add(1)
	}
	cached.revision.Add(1)
}

func (c *Catalog) manifestChanged(ref Ref) {
	cached := c.add(ref.Repo)
	cached.tags.staleManifests.add(ref.Digest)
	cached.referrers.stale.add(ref.Digest)
	cached.revision.Add(1)
	c.revision.Add(1)
}

// Revision stands for one state of a repository's manifests and tags. It can be compared.
type Revision struct {
	cached *repoCache
	count  uint64
}

// Revision returns that of repo. What is read afterwards is no older.
func (c *Catalog) Revision(ctx context.Context, repo string) (Revision, error) {
	cached, err := c.cacheOf(ctx, repo)
	if cached == nil {
		return Revision{}, err
	}
	return Revision{cached, cached.revision.Load()}, err
}
