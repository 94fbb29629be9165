package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// Disk is the data folder, which on S3 holds only local files.
type Disk struct {
	dir     string
	flock   *flock.Flock
	fullAt  atomic.Pointer[time.Time]
	claimed atomic.Int64

	partials partials
}

func newDisk(dir string) *Disk {
	return &Disk{dir: dir, flock: flock.New(filepath.Join(dir, lockPath))}
}

func (d *Disk) lock() error {
	if err := cmp.Or(os.MkdirAll(d.dir, config.DataMode), os.MkdirAll(filepath.Dir(d.flock.Path()), 0o777)); err != nil {
		return problem.New("", "%v", err).Fix("set data to a folder that this user can write")
	}
	locked, err := d.flock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return ErrLocked
	}
	// What a killed process left here was never named.
	return cmp.Or(os.RemoveAll(d.TempDir()), os.MkdirAll(d.TempDir(), 0o777))
}

// checkUnlocked returns [ErrLocked] if another process has the folder open. It makes no file.
func (d *Disk) checkUnlocked() error {
	probe := flock.New(d.flock.Path(), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	switch {
	case free, errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	default:
		return ErrLocked
	}
}

// CheckOwner keeps root from writing among another user's files, which that user's daemon
// could then neither add to nor collect.
func CheckOwner(data string, user int) error {
	var stat unix.Stat_t
	if err := unix.Stat(filepath.Dir(filepath.Join(data, lockPath)), &stat); err != nil || user != 0 || stat.Uid == 0 {
		return err
	}
	return fmt.Errorf("it belongs to user %d, who could not change what root writes there; run this as that user, or while the daemon runs", stat.Uid)
}

func (d *Disk) local(file string) string { return filepath.Join(d.dir, file) }

// TempDir returns a local folder for work in progress. Open empties it.
func (d *Disk) TempDir() string { return filepath.Join(d.dir, tempPath) }

// CacheDir returns a local folder for files that only save work. It may not exist yet.
func (d *Disk) CacheDir() string { return filepath.Join(d.dir, cachePath) }

func (d *Disk) noteFull() { d.fullAt.Store(new(time.Now().UTC())) }
func (d *Disk) noteRoom() { d.fullAt.Store(nil) }

// Space is the state of the disk that holds the data folder.
type Space struct {
	Free  int64 `json:"free"`
	Total int64 `json:"total"`
	// Reserve is what pull-through leaves free.
	Reserve int64 `json:"reserve"`
	// FullAt is when a write last failed for want of room. It is zero once a tag has been written since.
	FullAt time.Time `json:"fullAt,omitzero"`
}

// Full reports whether writes fail for want of room.
func (s Space) Full() bool { return !s.FullAt.IsZero() || s.Total > 0 && s.Free == 0 }

// Low reports whether less than 1 GB is free, or less than both 50 GB and a tenth of the disk.
func (s Space) Low() bool { return s.Total > 0 && (s.Free < 1e9 || s.Free < min(50e9, s.Total/10)) }

// Space returns the state of the disk.
func (d *Disk) Space(reserve config.Reserve) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(d.dir, &stat); err != nil {
		return Space{}, err
	}
	block := uint64(stat.Bsize) // its type differs between systems
	space := Space{Free: int64(stat.Bavail * block), Total: int64(stat.Blocks * block)}
	space.Reserve = reserve.On(space.Total)
	if at := d.fullAt.Load(); at != nil {
		space.FullAt = *at
	}
	return space, nil
}

// CheckRoom returns [ErrFull] if the disk is known not to have room for size bytes.
func (d *Disk) CheckRoom(size int64) error {
	if space, err := d.Space(config.Reserve{}); err == nil && space.Total > 0 && space.Free < size {
		d.noteFull()
		return ErrFull
	}
	return nil
}
