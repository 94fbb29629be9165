// Package store keeps blobs, manifests and tags in distribution's layout, and Atoll's
// records beside them, in a folder or in an S3 bucket.
//
// Every write goes through a [Store], in one order: bytes are verified, then made
// durable, then named (blobs, records, manifests, tags). Deletion runs in reverse. All
// else, such as the list of charts, is derived from that content when it is first needed.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/distribution/distribution/v3"
	"github.com/distribution/distribution/v3/registry/storage"
	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/distribution/reference"
	"github.com/gofrs/flock"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/internal/disk"
	"github.com/atoll/atoll/registry/internal/feed"
)

// Bounds of the read caches.
const (
	cachedNames         = 50_000
	cachedManifestBytes = 32 << 20
	cachedBlobBytes     = 16 << 20
)

// backend is where content is kept.
type backend interface {
	driver.StorageDriver
	Prune(ctx context.Context, folder string)
}

// Store is an open data folder or bucket. It is safe for concurrent use.
type Store struct {
	dir      string
	lock     *flock.Flock
	driver   backend
	registry distribution.Namespace

	// On S3, bucket is the driver, and either writer or reader is set.
	bucket *bucket.Driver
	writer *feed.Writer
	reader *feed.Reader

	tags       *cache.Cache[tagKey, digest.Digest]
	manifests  *cache.Cache[digestKey, *Manifest]
	blobs      *cache.Cache[digestKey, blobInfo]
	records    *cache.Cache[digestKey, Record]
	smallBlobs *cache.Cache[digest.Digest, []byte]

	catalog  catalog
	leases   leases
	sessions sessions
	pulls    pulls
	fullAt   atomic.Pointer[time.Time]

	maintenance *semaphore.Weighted   // one collection, check or removal
	editing     keyedMutex[digestKey] // one manifest's record and revision
	tagging     keyedMutex[tagKey]
}

type tagKey struct{ repo, tag string }

type digestKey struct {
	repo   string
	digest digest.Digest
}

// Open opens the store that cfg names, and makes its data folder if need be.
//
// Only one process can have a data folder open; any other gets [ErrLocked]. A bucket has
// one writer; any other gets [ErrOtherWriter]. With a leader in cfg the store only reads:
// call [Store.Fresh] before reads that must not lag.
func Open(ctx context.Context, cfg *config.Config) (*Store, error) {
	switch {
	case cfg.IsReplica():
		return openBucket(ctx, cfg.Data, cfg.Storage.S3, (*Store).follow)
	case cfg.Storage.InBucket():
		return openBucket(ctx, cfg.Data, cfg.Storage.S3, (*Store).lead)
	default:
		return openFolder(ctx, cfg.Data)
	}
}

func openFolder(ctx context.Context, dir string) (*Store, error) {
	s := newStore(dir)
	s.driver = disk.New(dir)
	if err := s.open(ctx, s.lockFolder); err != nil {
		return nil, errors.Join(fmt.Errorf("data folder %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func newStore(dir string) *Store {
	return &Store{
		dir:         dir,
		lock:        flock.New(filepath.Join(dir, lockPath)),
		maintenance: semaphore.NewWeighted(1),
		catalog:     catalog{tell: func(feed.Change) {}},
		tags:        cache.New[tagKey](cachedNames, cache.One[digest.Digest]),
		manifests:   cache.New[digestKey](cachedManifestBytes, (*Manifest).memory),
		blobs:       cache.New[digestKey](cachedNames, cache.One[blobInfo]),
		records:     cache.New[digestKey](cachedNames, cache.One[Record]),
		smallBlobs:  cache.New[digest.Digest](cachedBlobBytes, smallBlobMemory),
	}
}

// open calls enter, which may write, only if this release can read the store.
func (s *Store) open(ctx context.Context, enter func() error) error {
	marker, err := s.readDocument(ctx, formatPath)
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s cannot be read; delete it, unless a newer Atoll has used this folder", formatPath[1:])
	} else if ignoreNotFound(err) != nil {
		return err
	}
	if err := enter(); err != nil {
		return err
	}
	if marker.Format < format && s.reader == nil {
		if err := s.writeDocument(ctx, formatPath, nil); err != nil {
			return err
		}
	}
	s.registry, err = storage.NewRegistry(ctx, s.driver, storage.EnableDelete)
	return err
}

func (s *Store) lockFolder() error {
	if err := os.MkdirAll(filepath.Dir(s.lock.Path()), 0o777); err != nil {
		return fmt.Errorf("%w; set data to a folder that this user can write", err)
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return s.translate(err)
	} else if !locked {
		return ErrLocked
	}
	// What a killed process left here was never named.
	return s.translate(cmp.Or(os.RemoveAll(s.TempDir()), os.MkdirAll(s.TempDir(), 0o777)))
}

// Close lets another process open the folder, and write to the bucket.
func (s *Store) Close() error {
	return errors.Join(s.savePulls(context.Background(), nil), s.leaveBucket(), s.lock.Close())
}

// TempDir returns a local folder for work in progress. Open empties it.
func (s *Store) TempDir() string { return filepath.Join(s.dir, tempPath) }

// CacheDir returns a local folder for files that only save work. It may not exist yet.
func (s *Store) CacheDir() string { return filepath.Join(s.dir, cachePath) }

// LoadState decodes into v what SaveState last stored under name.
// It returns [ErrNotFound] if there is nothing.
func (s *Store) LoadState(ctx context.Context, name string, v any) error {
	return s.readJSON(ctx, statePath(name), v)
}

// SaveState stores v as JSON under name. It is for what can be worked out again.
func (s *Store) SaveState(ctx context.Context, name string, v any) error {
	if _, err := s.readDocument(ctx, statePath(name)); errors.Is(err, errNewer) {
		return err
	}
	return s.writeJSON(ctx, statePath(name), v)
}

func (s *Store) repository(ctx context.Context, repo string) (distribution.Repository, error) {
	named, err := reference.WithName(repo)
	if err != nil {
		return nil, fmt.Errorf("repository %q: %w", repo, err)
	}
	return s.registry.Repository(ctx, named)
}

// remove deletes a file or a folder, if it is there.
func (s *Store) remove(ctx context.Context, path string) error {
	return ignoreNotFound(s.translate(s.driver.Delete(ctx, path)))
}
