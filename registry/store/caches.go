package store

import (
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// The kinds of change that a writer tells its own caches and its replicas of.
// A replica that does not know a kind forgets everything.
const (
	changedTag      = "tag"
	changedManifest = "manifest"
	changedBlob     = "blob"
	storedAgain     = "again"
	emptiedRepo     = "emptied"
	setAside        = "aside"
	changedDamage   = "damage"
	mendedDamage    = "mended"
)

func manifestChange(ref Ref) feed.Change {
	return feed.Change{Kind: changedManifest, Repo: ref.Repo, Name: ref.Digest.String()}
}

// caches keeps all the read caches of a store in step with its writes. None of them expires.
type caches struct {
	blobs     *Blobs
	manifests *Manifests
	tags      *Tags
	catalog   *Catalog
	damage    *Damage
	// publish passes a change on to the replicas.
	publish func(feed.Change)
}

// changed is called before a write is acknowledged, so that no later read is stale.
func (c *caches) changed(change feed.Change) {
	c.forget(change)
	c.publish(change)
}

// forget drops from the caches what a write has changed.
func (c *caches) forget(change feed.Change) {
	ref := Ref{change.Repo, digest.Digest(change.Name)}
	switch change.Kind {
	case changedTag:
		c.tags.targets.Forget(tagKey{change.Repo, change.Name})
		c.catalog.tagChanged(change.Repo, change.Name)
	case changedManifest:
		c.manifests.parsed.Forget(ref)
		c.manifests.records.Forget(ref)
		c.catalog.manifestChanged(ref)
	case changedBlob:
		c.blobs.links.Forget(ref)
	case storedAgain:
		c.catalog.manifestStoredAgain(ref)
	case emptiedRepo:
		c.catalog.drop(change.Repo)
	case setAside:
		c.blobs.links.Clear() // any repository may know its size
	case changedDamage:
		c.damage.reread()
		c.blobs.links.Clear()
	default: // also mendedDamage, after which any tag may be a chart again
		c.forgetAll()
	}
}

func (c *caches) forgetAll() {
	c.damage.reread()
	c.empty()
	c.catalog.reset()
}

func (c *caches) empty() {
	c.tags.targets.Clear()
	c.manifests.parsed.Clear()
	c.manifests.records.Clear()
	c.blobs.links.Clear()
}

// Reread makes the next read of each tag, manifest, blob and record go to storage. The
// caches follow Atoll's own writes, but not a file that was lost in another way.
func (s *Store) Reread() {
	s.EmptyCaches()
	if s.Bucket.follows() {
		s.Catalog.reset() // it may also have missed a new repository
	} else {
		s.Catalog.forgetContents()
	}
}

// EmptyCaches drops the cached tags, manifests, links and records, but not what [Store.Contents] keeps.
func (s *Store) EmptyCaches() { s.caches.empty() }

// Losses returns a count that grows whenever a repository may have stopped serving a
// manifest or a blob. What was found complete is complete for as long as it stays the same.
func (s *Store) Losses() uint64 { return s.leases.deletions.Load() + s.Blobs.links.Writes() }
