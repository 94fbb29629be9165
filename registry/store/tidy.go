package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// cacheLifetime is how long a file in the cache folder stays after its last use.
const cacheLifetime = 30 * 24 * time.Hour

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
	defer m.store.names.editing.lock(ref)()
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
