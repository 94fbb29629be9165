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

// changed is called before a write is acknowledged, so that no later read is stale.
func (s *Store) changed(c feed.Change) {
	s.forget(c)
	s.tell(c)
}

// forget drops from the caches what a write has changed.
func (s *Store) forget(c feed.Change) {
	ref := Ref{c.Repo, digest.Digest(c.Name)}
	switch c.Kind {
	case changedTag:
		s.Tags.targets.Forget(tagKey{c.Repo, c.Name})
		s.Catalog.tagChanged(c.Repo, c.Name)
	case changedManifest:
		s.Manifests.parsed.Forget(ref)
		s.Manifests.records.Forget(ref)
		s.Catalog.manifestChanged(ref)
	case changedBlob:
		s.Blobs.links.Forget(ref)
	case storedAgain:
		s.Catalog.manifestStoredAgain(ref)
	case emptiedRepo:
		s.Catalog.drop(c.Repo)
	case setAside:
		s.Blobs.links.Clear() // any repository may know its size
	case changedDamage:
		s.Damage.reread()
		s.Blobs.links.Clear()
	default: // also mendedDamage, after which any tag may be a chart again
		s.forgetAll()
	}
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

func (s *Store) forgetAll() {
	s.Damage.reread()
	s.EmptyCaches()
	s.Catalog.reset()
}

// EmptyCaches drops the cached tags, manifests, links and records, but not what [Store.Contents] keeps.
func (s *Store) EmptyCaches() {
	s.Tags.targets.Clear()
	s.Manifests.parsed.Clear()
	s.Manifests.records.Clear()
	s.Blobs.links.Clear()
}

// Losses returns a count that grows whenever a repository may have stopped serving a
// manifest or a blob. What was found complete is complete for as long as it stays the same.
func (s *Store) Losses() uint64 { return s.leases.deletions.Load() + s.Blobs.links.Writes() }
