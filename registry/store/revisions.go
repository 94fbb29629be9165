package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/opencontainers/go-digest"
)

// parallelIO is how many small files one operation reads or writes at once.
const parallelIO = 16

// Manifest returns a manifest that repo serves.
func (s *Store) Manifest(ctx context.Context, repo string, d digest.Digest) (*Manifest, error) {
	return s.manifests.Get(digestKey{repo, d}, func() (*Manifest, error) {
		if err := s.statRevision(ctx, repo, d); err != nil {
			return nil, err
		}
		return s.readManifest(ctx, digestKey{repo, d})
	})
}

// readManifest reads a manifest's bytes, whether or not the repository serves it.
func (s *Store) readManifest(ctx context.Context, key digestKey) (*Manifest, error) {
	if key.digest.Validate() != nil {
		return nil, ErrNotFound
	}
	raw, err := s.readVerified(ctx, key.digest)
	if err != nil {
		return nil, err
	}
	m, err := ParseManifest(raw, key.digest)
	if err != nil {
		return nil, fmt.Errorf("%w: %s@%s: %w", ErrDamaged, key.repo, key.digest, err)
	}
	return m, nil
}

func (s *Store) statRevision(ctx context.Context, repo string, d digest.Digest) error {
	if d.Validate() != nil {
		return ErrNotFound
	}
	_, err := s.driver.Stat(ctx, linkPath(revisionsPath(repo), d))
	return s.translate(err)
}

// PutManifest lets repo serve m by digest, along with those of its blobs that the store
// has. Whether that is enough of them is for the caller to decide: a platform filter
// leaves layers out on purpose.
func (s *Store) PutManifest(ctx context.Context, repo string, m *Manifest, origin Origin) error {
	defer s.Hold(m.Digests()...)()
	partial, err := s.putParts(ctx, repo, m)
	if err != nil {
		return err
	}

	defer s.editing.lock(digestKey{repo, m.Digest})()
	err = s.statRevision(ctx, repo, m.Digest)
	if ignoreNotFound(err) != nil {
		return err
	}
	known := err == nil
	changed, err := s.arrive(ctx, repo, m, Record{Origin: origin, Partial: partial}, known)
	if err != nil {
		return err
	} else if !changed {
		s.catalog.manifestStoredAgain(repo, m.Digest)
		return nil
	}
	defer s.catalog.manifestChanged(repo, m.Digest)
	if known {
		return nil
	}
	return s.link(ctx, revisionsPath(repo), m.Digest, m.Digest)
}

// putParts stores m's bytes and links its blobs. It reports whether any part is absent.
func (s *Store) putParts(ctx context.Context, repo string, m *Manifest) (partial bool, err error) {
	steps := []func(context.Context) error{func(ctx context.Context) error {
		if _, err := s.readVerified(ctx, m.Digest); err == nil {
			return nil
		}
		return s.PutBlob(ctx, m.Descriptor(), bytes.NewReader(m.Raw))
	}}
	for _, blob := range m.Blobs() {
		steps = append(steps, func(ctx context.Context) error {
			if err := s.LinkBlob(ctx, repo, blob.Digest); !Foreign(blob) || !errors.Is(err, ErrNotFound) {
				return err
			}
			return nil
		})
	}
	for _, child := range m.Children {
		steps = append(steps, func(ctx context.Context) error { return s.statRevision(ctx, repo, child.Digest) })
	}
	var absent atomic.Bool
	err = inParallel(ctx, steps, func(ctx context.Context, step func(context.Context) error) error {
		err := step(ctx)
		if errors.Is(err, ErrNotFound) {
			absent.Store(true)
			return nil
		}
		return err
	})
	return absent.Load(), err
}

// DeleteManifest removes a manifest from repo, with its tags. A chart goes with all its
// rewritten copies, whichever of them d is. The bytes stay until they are collected.
func (s *Store) DeleteManifest(ctx context.Context, repo string, d digest.Digest) error {
	contents, err := s.Contents(ctx, repo)
	if err != nil {
		return err
	}
	doomed := []digest.Digest{d}
	for _, chart := range slices.Concat(contents.Charts, contents.StandIns) {
		if copies := chart.Record.copies(); chart.Manifest == d || slices.Contains(copies, d) {
			doomed = append([]digest.Digest{chart.Manifest}, copies...)
		}
	}
	if err := s.statRevision(ctx, repo, d); err != nil {
		return err
	}
	for _, d := range doomed {
		if err := s.deleteManifest(ctx, digestKey{repo, d}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) deleteManifest(ctx context.Context, key digestKey) error {
	// The grace period begins now, so that pulls under way can finish.
	if m, err := s.Manifest(ctx, key.repo, key.digest); err == nil {
		defer s.Hold(m.Digests()...)()
	}
	defer s.editing.lock(key)()
	contents, err := s.Contents(ctx, key.repo)
	if err != nil {
		return err
	}
	tags := contents.TagsOf(key.digest)
	if err := s.forgetImports(ctx, key, tags); err != nil {
		return err
	}
	return s.removeLocked(ctx, key, tags)
}

// removeManifest removes a manifest whose tags are known.
func (s *Store) removeManifest(ctx context.Context, key digestKey, tags []string) error {
	defer s.editing.lock(key)()
	return s.removeLocked(ctx, key, tags)
}

func (s *Store) removeLocked(ctx context.Context, key digestKey, tags []string) error {
	for _, tag := range tags {
		if err := s.untag(ctx, key.repo, tag, key.digest); ignoreNotFound(err) != nil {
			return err
		}
	}
	defer s.catalog.manifestChanged(key.repo, key.digest)
	defer s.records.Forget(key)
	defer s.manifests.Forget(key)
	if err := s.remove(ctx, path.Dir(linkPath(revisionsPath(key.repo), key.digest))); err != nil {
		return err
	}
	return s.remove(ctx, recordPath(key.repo, key.digest))
}

// linked lists the digests that have a folder in a repository's layers or revisions.
// The link itself may be missing, as it is after the stock registry's delete.
func (s *Store) linked(ctx context.Context, folder string) ([]digest.Digest, error) {
	algorithms, err := s.list(ctx, folder)
	var digests []digest.Digest
	for _, algorithm := range algorithms {
		more, err := s.digestsIn(ctx, path.Join(folder, algorithm), digest.Algorithm(algorithm))
		if err != nil {
			return nil, err
		}
		digests = append(digests, more...)
	}
	return digests, err
}

// digestsIn returns the digests that the names in a folder spell.
func (s *Store) digestsIn(ctx context.Context, folder string, algorithm digest.Algorithm) ([]digest.Digest, error) {
	names, err := s.list(ctx, folder)
	var digests []digest.Digest
	for _, name := range names {
		if d := digest.NewDigestFromEncoded(algorithm, name); d.Validate() == nil {
			digests = append(digests, d)
		}
	}
	return digests, err
}

// list returns the names in a folder, and none if there is no such folder.
func (s *Store) list(ctx context.Context, folder string) ([]string, error) {
	paths, err := s.driver.List(ctx, folder)
	if failure, ok := errors.AsType[driver.Error](err); ok && errors.Is(failure.Detail, fs.ErrNotExist) {
		return nil, nil // it was removed while it was read
	}
	for i, p := range paths {
		paths[i] = path.Base(p)
	}
	return paths, ignoreNotFound(s.translate(err))
}
