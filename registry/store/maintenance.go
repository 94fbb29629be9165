package store

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// Maintenance is the right to delete what the store has. Callers take turns at it, beside every other use.
// What may go is for its holder to decide.
type Maintenance struct{ store *Store }

// Maintain waits for the turn, which the caller ends with [Maintenance.End].
func (s *Store) Maintain(ctx context.Context) (*Maintenance, error) {
	if s.maintenance.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	return &Maintenance{s}, nil
}

// End gives the turn back.
func (m *Maintenance) End() {
	m.store.committer.committed.stop()
	m.store.Audit.RestoreReserve(context.Background())
	m.store.maintenance.Release(1)
}

// Committed returns the manifests that were stored or tagged since it was last called in this turn.
func (m *Maintenance) Committed() []Ref { return m.store.committer.committed.take() }

// UnlessUsed runs remove if none of digests is held or was used since t, and keeps anyone
// from taking them up meanwhile.
func (m *Maintenance) UnlessUsed(digests []digest.Digest, t time.Time, remove func() error) (removed bool, err error) {
	l := m.store.leases
	l.removing.Lock()
	defer l.removing.Unlock()
	if l.usedSince(digests, t) {
		return false, nil
	}
	return true, remove()
}

// Evict removes a manifest with its tags. If it was imported, verify will miss it.
func (m *Maintenance) Evict(ctx context.Context, deletion Deletion) error {
	return m.store.names.deleteManifest(ctx, deletion, false)
}

// Remove is Evict that leaves no note of an import.
func (m *Maintenance) Remove(ctx context.Context, deletion Deletion) error {
	return m.store.names.deleteManifest(ctx, deletion, true)
}

// DropIfEmpty takes a repository with no manifests off the catalog, as [Maintenance.Tidy] does for all.
func (m *Maintenance) DropIfEmpty(ctx context.Context, repo string) error {
	return m.store.Catalog.dropIfEmpty(ctx, repo, m.store.caches.publish)
}

// ForgetImport removes the note of a tag that has left the manifest that was imported, once that is to go.
// Else verify would miss it.
func (m *Maintenance) ForgetImport(ctx context.Context, note Import) error {
	defer m.store.names.tagging.lock(tagKey{note.Repo, note.Tag})()
	known, err := m.store.Imports.read(ctx, note.path())
	if err != nil || known.Digest != note.Digest {
		return ignoreNotFound(err)
	}
	return m.store.Imports.forget(ctx, note)
}

// Dangles reports whether a tag points at no stored manifest. It asks past the caches.
func (m *Maintenance) Dangles(ctx context.Context, repo, tag string) bool {
	d, err := m.store.files.readLink(ctx, currentPath(repo, tag))
	return err == nil && errors.Is(m.store.Manifests.Served(ctx, Ref{repo, d}), ErrNotFound)
}

// RemoveDangling removes a tag if it still dangles, and reports whether it did.
func (m *Maintenance) RemoveDangling(ctx context.Context, repo, tag string) (bool, error) {
	defer m.store.names.tagging.lock(tagKey{repo, tag})()
	if !m.Dangles(ctx, repo, tag) {
		return false, nil
	}
	target, err := m.store.files.readLink(ctx, currentPath(repo, tag))
	if err != nil {
		return false, err
	}
	return true, m.store.names.changeTag(ctx, change{repo: repo, tag: tag, from: target})
}

// Relink lets a repository serve a manifest again whose link alone was lost. Its record still holds.
func (m *Maintenance) Relink(ctx context.Context, ref Ref) error {
	defer m.store.names.editing.lock(ref)()
	defer m.store.caches.changed(manifestChange(ref))
	return m.store.names.changeRevision(ctx, change{repo: ref.Repo, to: ref.Digest}, false)
}

// ResetRecord replaces a record that cannot be read with one that knows only the origin.
func (m *Maintenance) ResetRecord(ctx context.Context, ref Ref, origin Origin) error {
	defer m.store.names.editing.lock(ref)()
	defer m.store.caches.changed(manifestChange(ref))
	return m.store.files.writeJSON(ctx, recordPath(ref), Record{Origin: origin, Stored: time.Now().UTC(), Partial: true})
}

// SetAside moves a damaged blob to atoll/damaged, where nothing serves it.
func (m *Maintenance) SetAside(ctx context.Context, d digest.Digest) error {
	return m.store.Blobs.setAside(ctx, d)
}

// Discard is SetAside for damage that nothing needs, which also goes off the record.
func (m *Maintenance) Discard(ctx context.Context, d digest.Digest) error {
	if _, err := m.store.Blobs.setAsideIfDamaged(ctx, d); err != nil {
		return err
	}
	m.store.Damage.forget(ctx, d)
	return nil
}

// Reread is [Store.Reread] for the replicas too.
func (m *Maintenance) Reread() {
	m.store.Reread()
	m.store.caches.publish(feed.Change{})
}

// LinkedAt returns when a link was written, which tells of a mount from before a restart.
func (m *Maintenance) LinkedAt(ctx context.Context, link Ref) time.Time {
	info, err := m.store.files.stat(ctx, linkPath(layersPath(link.Repo), link.Digest))
	if errors.Is(err, ErrUnavailable) {
		return time.Now() // it may be new
	} else if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Unlink removes a repository's link to a blob.
func (m *Maintenance) Unlink(ctx context.Context, link Ref) error {
	return m.store.Blobs.unlink(ctx, link)
}

// RemoveBlob deletes bytes whose links are gone.
func (m *Maintenance) RemoveBlob(ctx context.Context, d digest.Digest) error {
	if err := m.store.files.remove(ctx, path.Dir(blobPath(d))); err != nil {
		return err
	}
	m.store.Damage.forget(ctx, d)
	return nil
}
