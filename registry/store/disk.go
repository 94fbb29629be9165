package store

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/internal/feed"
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
