package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/disk"
	"github.com/atoll/atoll/registry/internal/feed"
)

// Open opens the store that cfg names, and makes its data folder if need be.
//
// Only one process can have a data folder open; any other gets [ErrLocked]. A bucket has
// one writer; any other gets [ErrOtherWriter]. With a leader in cfg the store only reads:
// call [Store.Fresh] before reads that must not lag.
func Open(ctx context.Context, cfg *config.Config) (*Store, error) {
	return open(ctx, newStore(cfg.Data, newLeases()), cfg)
}

func open(ctx context.Context, s *Store, cfg *config.Config) (*Store, error) {
	openContent := openFolder
	if cfg.Storage.InBucket() {
		openContent = openBucket
	}
	if err := openContent(ctx, s, cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	startAudit(ctx, s, cfg)
	s.Disk.dropPartials(cfg.DiskReserve, 0)
	return s, nil
}

// newStore wires the parts of a store in the data folder dir. It touches no file.
func newStore(dir string, leases *leases) *Store {
	s := &Store{Disk: newDisk(dir), Unstored: newUnstored(), leases: leases, maintenance: semaphore.NewWeighted(1)}
	s.files = &files{driver: disk.New(dir), disk: s.Disk}
	s.caches = &caches{publish: func(feed.Change) {}}
	s.Damage = &Damage{files: s.files, changed: s.caches.changed, news: make(chan struct{}, 1)}
	s.Blobs = newBlobs(s.files, leases, s.Damage, s.caches.changed)
	s.Manifests = newManifests(s.files, s.Blobs)
	s.Tags = newTags(s.files)
	s.Catalog = newCatalog(s.files, s.Manifests, s.Tags)
	s.Imports = &Imports{files: s.files}
	s.Uploads = &Uploads{files: s.files, blobs: s.Blobs}
	s.State = &State{files: s.files}
	s.Pulls = &Pulls{Names: newPulledNames(s), state: s.State, recent: map[Ref]time.Time{}}

	s.caches.blobs = s.Blobs
	s.caches.manifests = s.Manifests
	s.caches.tags = s.Tags
	s.caches.catalog = s.Catalog
	s.caches.damage = s.Damage

	s.names = &nameWriter{
		files: s.files, manifests: s.Manifests, tags: s.Tags, catalog: s.Catalog, imports: s.Imports,
		leases: leases, caches: s.caches,
	}
	s.Audit = audit.New(auditFolder{s.files}, s.names.resolveLine)
	s.names.audit = s.Audit
	s.committer = &committer{
		files: s.files, blobs: s.Blobs, manifests: s.Manifests, tags: s.Tags, catalog: s.Catalog, imports: s.Imports,
		leases: leases, caches: s.caches, names: s.names,
	}
	return s
}

func openFolder(ctx context.Context, s *Store, cfg *config.Config) error {
	err := s.files.checkFormat(ctx)
	if err == nil {
		err = s.files.translate(s.Disk.lock())
	}
	if err == nil {
		err = migrate(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("data folder %s: %w", cfg.Data, err)
	}
	return nil
}

// openBucket leaves only local files in the data folder.
func openBucket(ctx context.Context, s *Store, cfg *config.Config) error {
	if err := s.files.translate(s.Disk.lock()); err != nil {
		return fmt.Errorf("data folder %s: %w", cfg.Data, err)
	}
	join := joinAsWriter
	if cfg.IsReplica() {
		join = joinAsReplica
	}
	err := connectBucket(ctx, s, cfg.Storage.S3)
	if err == nil {
		err = s.files.checkFormat(ctx)
	}
	if err == nil {
		err = join(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", cfg.Storage.S3, err)
	}
	return nil
}

// connectBucket has the store read from S3. No write is permitted until it has joined as the writer.
func connectBucket(ctx context.Context, s *Store, cfg config.S3) error {
	b := &Bucket{files: s.files, leases: s.leases, pulls: s.Pulls, damage: s.Damage}
	d, err := bucket.New(ctx, cfg, b.permitWrite)
	if err != nil {
		return err
	}
	s.Bucket = b
	s.files.driver = d
	s.files.bucket = d
	return nil
}

func joinAsWriter(ctx context.Context, s *Store) error {
	self, err := s.Disk.identity()
	if err != nil {
		return s.files.translate(err)
	}
	s.Bucket.writer, err = feed.Claim(ctx, heartbeat{s.files}, self, s.caches.forgetAll)
	if err != nil {
		return err
	}
	s.caches.publish = s.Bucket.writer.Publish
	// What a killed process left here was never named.
	s.files.bucket.Abandon(ctx, tempPath+"/")
	if err := s.files.remove(ctx, tempPath); err != nil {
		return err
	}
	return migrate(ctx, s)
}

func joinAsReplica(ctx context.Context, s *Store) (err error) {
	s.Pulls.reported = true
	s.Damage.unreported = map[digest.Digest]time.Time{}
	s.leases.unreported = map[digest.Digest]time.Time{}
	s.Bucket.reader, err = feed.Follow(ctx, heartbeat{s.files}, s.caches.forget)
	return err
}

// startAudit writes nothing on a replica. Nor does it in another user's folder, where the command
// is about to be refused; there the first change would start the log.
func startAudit(ctx context.Context, s *Store, cfg *config.Config) {
	s.Audit.SetMaxSize(cfg.Audit.MaxSize)
	if s.Bucket == nil {
		s.Audit.KeepReserve()
	}
	if s.Bucket.follows() || s.Bucket == nil && CheckOwner(cfg.Data, os.Geteuid()) != nil {
		return
	}
	s.files.driver.Prune(ctx, auditPath)
	s.Audit.Start(ctx)
}
