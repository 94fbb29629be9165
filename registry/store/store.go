// Package store keeps blobs, manifests and tags in distribution's layout, and Atoll's
// records beside them, in a folder or in an S3 bucket.
//
// Bytes are verified, then made durable, then named: blobs, records, manifests, tags. All
// naming goes through [Store.Commit], and deletion runs in reverse. All else, such as the
// list of charts, is derived from that content when it is first needed.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/disk"
	"github.com/atoll/atoll/registry/internal/feed"
)

// Bounds of the read caches.
const (
	cachedNames         = 50_000
	cachedManifestBytes = 32 << 20
	cachedBlobBytes     = 16 << 20
)

// Store is an open data folder or bucket. Its own methods write, and its parts each do one
// other job. It is safe for concurrent use.
type Store struct {
	Blobs     *Blobs
	Manifests *Manifests
	Tags      *Tags
	Catalog   *Catalog
	Imports   *Imports
	Uploads   *Uploads
	Pulls     *Pulls
	State     *State
	Disk      *Disk
	Damage    *Damage
	Unstored  *Unstored
	Audit     *audit.Log
	// Bucket is nil where the content is in the data folder.
	Bucket *Bucket

	files  *files
	leases *leases
	tell   func(feed.Change) // passes a change on to the replicas

	maintenance *semaphore.Weighted
	committed   changes[Ref] // for the holder of the turn

	// These are taken in this order.
	naming     keyedMutex[string] // a client's change to one repository
	versioning keyedMutex[string] // the chart versions of one repository
	editing    keyedMutex[Ref]    // one manifest's record and revision
	tagging    keyedMutex[tagKey]
}

// Ref is a manifest or a blob in a repository.
type Ref struct {
	Repo   string        `json:"repo"`
	Digest digest.Digest `json:"digest"`
}

func (r Ref) String() string { return r.Repo + "@" + r.Digest.String() }

// Compare orders by repository, then by digest.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Repo, other.Repo), cmp.Compare(r.Digest, other.Digest))
}

// Open opens the store that cfg names, and makes its data folder if need be.
//
// Only one process can have a data folder open; any other gets [ErrLocked]. A bucket has
// one writer; any other gets [ErrOtherWriter]. With a leader in cfg the store only reads:
// call [Store.Fresh] before reads that must not lag.
func Open(ctx context.Context, cfg *config.Config) (*Store, error) {
	s := newStore(cfg.Data)
	open := s.openFolder
	if cfg.Storage.InBucket() {
		open = s.openBucket
	}
	if err := open(ctx, cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.startAudit(ctx, cfg)
	s.Disk.dropPartials(cfg.DiskReserve, 0)
	return s, nil
}

func newStore(dir string) *Store {
	s := &Store{Disk: newDisk(dir), Unstored: newUnstored(), leases: newLeases(), tell: func(feed.Change) {}, maintenance: semaphore.NewWeighted(1)}
	s.files = &files{disk: s.Disk}
	s.Damage = &Damage{files: s.files, changed: s.changed, news: make(chan struct{}, 1)}
	s.Blobs = newBlobs(s.files, s.leases, s.Damage, s.changed)
	s.Manifests = newManifests(s.files, s.Blobs)
	s.Tags = newTags(s.files)
	s.Catalog = newCatalog(s.files, s.Manifests, s.Tags)
	s.Imports = &Imports{files: s.files}
	s.Uploads = &Uploads{files: s.files, blobs: s.Blobs}
	s.Audit = audit.New(auditFolder{s.files}, s.resolveLine)
	s.State = &State{files: s.files}
	s.Pulls = &Pulls{Names: newPulledNames(s), state: s.State, recent: map[Ref]time.Time{}}
	return s
}

func (s *Store) openFolder(ctx context.Context, cfg *config.Config) error {
	s.files.driver = disk.New(cfg.Data)
	err := s.checkFormat(ctx)
	if err == nil {
		err = s.files.translate(s.Disk.lock())
	}
	if err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		return fmt.Errorf("data folder %s: %w", cfg.Data, err)
	}
	return nil
}

// Close lets another process open the folder, and write to the bucket.
func (s *Store) Close() error {
	s.Audit.Close()
	err := errors.Join(s.Pulls.save(context.Background(), nil), s.Pulls.Names.save(context.Background()))
	if s.Bucket != nil {
		err = errors.Join(err, s.Bucket.close())
	}
	return errors.Join(err, s.Disk.flock.Close())
}

// Contents returns what repo holds, which for an unknown one is nothing.
func (s *Store) Contents(ctx context.Context, repo string) (*Contents, error) {
	return s.Catalog.contents(ctx, repo)
}
