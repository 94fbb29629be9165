package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/distribution/distribution/v3/registry/storage/driver"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/internal/overlay"
)

// Rehearsal is a store that begins with another's content, and whose writes never reach that.
// A dry run on it runs the very code that the real work would. It is for one goroutine.
type Rehearsal struct {
	Store   *Store
	overlay *overlay.Driver

	real  *Store
	began time.Time
	room  int64 // on the real store's disk
}

// Rehearse returns a rehearsal of an open store. Its holds keep the real content from the collector.
func (s *Store) Rehearse() (*Rehearsal, error) { return newRehearsal(s, s.Disk.TempDir()) }

// OpenRehearsal returns a rehearsal of the store that cfg names. Unlike [Open] it makes no folder,
// takes no lock, claims no bucket and migrates only its own view. It does give [ErrLocked].
func OpenRehearsal(ctx context.Context, cfg *config.Config) (*Rehearsal, error) {
	s := newStore(cfg.Data, newLeases())
	if err := s.files.translate(s.Disk.checkUnlocked()); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", cfg.Data, err)
	}
	where := "data folder " + cfg.Data
	if cfg.Storage.InBucket() {
		where = cfg.Storage.S3.String()
		if err := connectBucket(ctx, s, cfg.Storage.S3); err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
	}
	r, err := newRehearsal(s, os.TempDir())
	if err != nil {
		return nil, err
	}
	err = r.Store.files.checkFormat(ctx)
	if err == nil {
		err = migrate(ctx, r.Store)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", where, err), r.Close())
	}
	return r, nil
}

func newRehearsal(s *Store, tempDir string) (*Rehearsal, error) {
	dir, err := os.MkdirTemp(tempDir, "atoll")
	if err != nil {
		return nil, problem.New("", "a dry run needs a temporary folder: %v", err).Fix("make room there, or with no daemon set TMPDIR to another")
	}
	r := &Rehearsal{Store: newStore(dir, s.leases), real: s, began: time.Now(), room: roomOf(s)}
	r.overlay = overlay.New(readOnly{s.files}, r.Store.Disk.TempDir())
	r.Store.files.driver = r.overlay
	// The cache has the remote files and Git revisions without which sources cannot be read.
	err = errors.Join(os.MkdirAll(r.Store.Disk.TempDir(), 0o700), s.Disk.CopyCache(".", dir))
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// roomOf returns the bytes that an import could write to the disk that has, or would have, the content of s.
func roomOf(s *Store) int64 {
	dir := s.Disk.dir
	space, err := s.Disk.Space(config.Reserve{})
	for errors.Is(err, os.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		space, err = newDisk(dir).Space(config.Reserve{})
	}
	if s.Bucket != nil || space.Total == 0 {
		return math.MaxInt64
	}
	return space.Free + totalSize(s.Disk.leftovers())
}

// CheckRoom returns [ErrFull] if the real store is known not to have room for size bytes in all.
func (r *Rehearsal) CheckRoom(size int64) error {
	if size > r.room {
		return ErrFull
	}
	return nil
}

// Omit has the blobs that are put until end verified and counted, but not kept. One that is read
// after all comes from source.
func (r *Rehearsal) Omit(source func(context.Context) (io.ReadCloser, error)) (end func()) {
	return r.overlay.Omit(source)
}

// Unavailable returns the last failure to reach the real store's bucket since the rehearsal began.
func (r *Rehearsal) Unavailable() error { return r.real.UnavailableSince(r.began) }

// Close throws all away that was written.
func (r *Rehearsal) Close() error {
	r.Store.Audit.Close()
	return os.RemoveAll(r.Store.Disk.dir)
}

// readOnly is a store's files as an overlay sees them.
type readOnly struct{ files *files }

func (r readOnly) GetContent(ctx context.Context, file string) ([]byte, error) {
	return r.files.read(ctx, file)
}

func (r readOnly) Stat(ctx context.Context, file string) (driver.FileInfo, error) {
	return r.files.stat(ctx, file)
}

func (r readOnly) Names(ctx context.Context, folder string) ([]string, error) {
	return r.files.list(ctx, folder)
}

func (r readOnly) Open(ctx context.Context, file string, size int64) (io.ReadSeekCloser, error) {
	return r.files.open(ctx, file, size)
}
