package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// cacheLifetime is how long a file in the cache folder stays after its last use.
const cacheLifetime = 30 * 24 * time.Hour

// Maintenance is the turn to delete what the store has. It runs beside every other use.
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
	m.store.committed.stop()
	m.store.Audit.RestoreReserve(context.Background())
	m.store.maintenance.Release(1)
}

// Committed returns the manifests that were stored or tagged since it was last called in this turn.
func (m *Maintenance) Committed() []Ref { return m.store.committed.take() }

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
func (m *Maintenance) Evict(ctx context.Context, doomed Doomed) error {
	return m.store.deleteManifest(ctx, doomed, false)
}

// Remove is Evict that leaves no note of an import.
func (m *Maintenance) Remove(ctx context.Context, doomed Doomed) error {
	return m.store.deleteManifest(ctx, doomed, true)
}

// DropIfEmpty takes a repository with no manifests off the catalog, as [Maintenance.Tidy] does for all.
func (m *Maintenance) DropIfEmpty(ctx context.Context, repo string) error {
	return m.store.Catalog.dropIfEmpty(ctx, repo, m.store.tell)
}

// ForgetImport removes the note of a tag that has left the manifest that was imported, once that is to go.
// Else verify would miss it.
func (m *Maintenance) ForgetImport(ctx context.Context, note Import) error {
	defer m.store.tagging.lock(tagKey{note.Repo, note.Tag})()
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
	defer m.store.tagging.lock(tagKey{repo, tag})()
	if !m.Dangles(ctx, repo, tag) {
		return false, nil
	}
	target, err := m.store.files.readLink(ctx, currentPath(repo, tag))
	if err != nil {
		return false, err
	}
	return true, m.store.changeTag(ctx, change{repo: repo, tag: tag, from: target})
}

// Relink lets a repository serve a manifest again whose link alone was lost. Its record still holds.
func (m *Maintenance) Relink(ctx context.Context, ref Ref) error {
	defer m.store.editing.lock(ref)()
	defer m.store.changed(feed.Change{Kind: changedManifest, Repo: ref.Repo, Name: ref.Digest.String()})
	return m.store.changeRevision(ctx, change{repo: ref.Repo, to: ref.Digest}, false)
}

// ResetRecord replaces a record that cannot be read with one that knows only the origin.
func (m *Maintenance) ResetRecord(ctx context.Context, ref Ref, origin Origin) error {
	defer m.store.editing.lock(ref)()
	defer m.store.changed(feed.Change{Kind: changedManifest, Repo: ref.Repo, Name: ref.Digest.String()})
	return m.store.files.writeJSON(ctx, recordPath(ref), Record{Origin: origin, Stored: time.Now().UTC(), Partial: true})
}

// SetAside moves a damaged blob to atoll/damaged, where nothing serves it.
func (m *Maintenance) SetAside(ctx context.Context, d digest.Digest) error {
	return m.store.Blobs.setAside(ctx, d)
}

// Discard is SetAside for damage that nothing needs, which also goes off the record.
func (m *Maintenance) Discard(ctx context.Context, d digest.Digest) error {
	if _, err := m.store.Blobs.makeWay(ctx, d); err != nil {
		return err
	}
	m.store.Damage.forget(ctx, d)
	return nil
}

// Reread is [Store.Reread] for the replicas too.
func (m *Maintenance) Reread() {
	m.store.Reread()
	m.store.tell(feed.Change{})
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

// Tidy removes what is left of content that is gone, on disk and in memory. served spares
// it a look at the manifests that are known to be there. Uses before t are forgotten.
func (m *Maintenance) Tidy(ctx context.Context, served func(Ref) bool, t time.Time) error {
	s := m.store
	recorded, err := s.files.repositoriesUnder(ctx, recordsPath)
	if err != nil {
		return err
	}
	for _, repo := range recorded {
		if err := m.sweepRecords(ctx, repo, served); err != nil {
			return err
		}
	}
	for _, folder := range []string{reposPath, blobsPath, recordsPath, statesPath} {
		s.files.driver.Prune(ctx, folder)
	}
	s.Damage.sweep(ctx)
	sweepCache(s.Disk.CacheDir())
	s.leases.forgetBefore(t)
	for repo := range s.Catalog.all() {
		if err := m.DropIfEmpty(ctx, repo); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// sweepRecords removes the records of manifests that repo does not have, as a crash or
// the stock registry's delete leaves them.
func (m *Maintenance) sweepRecords(ctx context.Context, repo string, served func(Ref) bool) error {
	names, err := m.store.files.list(ctx, recordsOf(repo))
	for _, name := range names {
		ref := Ref{repo, digestOfFile(name)}
		if err == nil && ref.Digest != "" && !served(ref) {
			err = m.removeOrphanRecord(ctx, ref)
		}
	}
	return err
}

func (m *Maintenance) removeOrphanRecord(ctx context.Context, ref Ref) error {
	defer m.store.editing.lock(ref)()
	if err := m.store.Manifests.Served(ctx, ref); !errors.Is(err, ErrNotFound) {
		return err
	}
	defer m.store.Manifests.records.Forget(ref)
	return m.store.files.remove(ctx, recordPath(ref))
}

func sweepCache(dir string) {
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLifetime {
				_ = os.Remove(file)
			}
		}
		return nil // a cache that cannot be tidied is no failure
	})
}
