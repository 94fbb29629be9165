package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/feed"
)

// Bucket is the store's place among the instances that share an S3 bucket.
type Bucket struct {
	files  *files
	leases *leases
	pulls  *Pulls
	damage *Damage

	// One of these is set.
	writer *feed.Writer
	reader *feed.Reader
}

// openBucket leaves only local files in the data folder.
func (s *Store) openBucket(ctx context.Context, cfg *config.Config) error {
	if err := s.files.translate(s.Disk.lock()); err != nil {
		return fmt.Errorf("data folder %s: %w", cfg.Data, err)
	}
	join := s.lead
	if cfg.IsReplica() {
		join = s.follow
	}
	b := &Bucket{files: s.files, leases: s.leases, pulls: s.Pulls, damage: s.Damage}
	d, err := bucket.New(ctx, cfg.Storage.S3, b.permitWrite)
	if err == nil {
		s.Bucket = b
		s.files.driver = d
		s.files.bucket = d
		err = s.checkFormat(ctx)
	}
	if err == nil {
		err = join(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", cfg.Storage.S3, err)
	}
	return nil
}

func (s *Store) lead(ctx context.Context) error {
	self, err := s.Disk.identity()
	if err != nil {
		return s.files.translate(err)
	}
	s.Bucket.writer, err = feed.Claim(ctx, heartbeat{s.files}, self, s.forgetAll)
	if err != nil {
		return err
	}
	s.tell = s.Bucket.writer.Tell
	// What a killed process left here was never named.
	s.files.bucket.Abandon(ctx, tempPath+"/")
	if err := s.files.remove(ctx, tempPath); err != nil {
		return err
	}
	return s.migrate(ctx)
}

func (s *Store) follow(ctx context.Context) (err error) {
	s.Pulls.reported = true
	s.Damage.unreported = map[digest.Digest]time.Time{}
	s.leases.unreported = map[digest.Digest]time.Time{}
	s.Bucket.reader, err = feed.Follow(ctx, heartbeat{s.files}, s.forget)
	return err
}

// identity is the same for as long as the host and its data folder are. The folder's lock
// proves that the last writer with this identity has ended.
func (d *Disk) identity() (feed.Identity, error) {
	file := filepath.Join(d.dir, identityPath)
	id, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text())
		err = renameio.WriteFile(file, id, 0o644, renameio.WithTempDir(d.TempDir()))
	}
	host, _ := os.Hostname() // the folder tells writers apart without it
	return feed.Identity{Host: host, Folder: string(bytes.TrimSpace(id))}, err
}

func (b *Bucket) follows() bool { return b != nil && b.reader != nil }

func (b *Bucket) permitWrite(ctx context.Context) error {
	if b.writer == nil {
		return ErrReadOnly
	}
	return b.writer.Permit(ctx)
}

func (b *Bucket) close() error {
	defer b.files.bucket.Close()
	if b.reader != nil {
		b.reader.Close()
	}
	if b.writer != nil {
		return b.writer.Close()
	}
	return nil
}

// heartbeat is the object in which the writer shows that it lives, and lists its changes.
type heartbeat struct{ files *files }

func (h heartbeat) Read(ctx context.Context) ([]byte, error) {
	content, err := h.files.read(ctx, heartbeatPath)
	return content, ignoreNotFound(err)
}

func (h heartbeat) Write(ctx context.Context, content []byte) error {
	return h.files.bucket.PutUnasked(ctx, heartbeatPath, content)
}

// OnDeposed calls f if another writer takes over the bucket. No write succeeds after that.
func (b *Bucket) OnDeposed(f func(error)) {
	if b.writer == nil {
		return
	}
	context.AfterFunc(b.writer.Ended(), func() {
		if err := context.Cause(b.writer.Ended()); errors.Is(err, ErrOtherWriter) {
			f(err)
		}
	})
}

// SharedKey returns a secret that all instances on the bucket share. If there is none by that
// name, the writer stores what create returns, and a replica gets [ErrNotFound].
func (b *Bucket) SharedKey(ctx context.Context, name string, create func() ([]byte, error)) ([]byte, error) {
	file := path.Join(keysPath, name)
	key, err := b.files.read(ctx, file)
	if !errors.Is(err, ErrNotFound) || b.writer == nil {
		return key, err
	}
	key, err = create()
	if err != nil {
		return nil, err
	}
	return key, b.files.write(ctx, file, key)
}

// UnavailableSince returns the last failure to reach the bucket, if there was one after t.
// Work that passes over what it cannot read asks before it acts on its findings.
func (s *Store) UnavailableSince(t time.Time) error {
	if s.Bucket == nil {
		return nil
	}
	return s.files.bucket.FailedSince(t)
}

// Fresh returns nil once reads show all that was written 5 seconds ago. Only on a replica
// that has lost touch with its bucket does it wait, or fail.
func (s *Store) Fresh(ctx context.Context) error {
	if !s.Bucket.follows() {
		return nil
	}
	return s.Bucket.reader.Fresh(ctx)
}
