package disk

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"golang.org/x/sys/unix"
)

// Each tag takes a dozen tiny writes, for which the stock driver makes twice the system calls that these do.

// PutContent replaces a file, whole or not at all.
func (d *Driver) PutContent(_ context.Context, file string, content []byte) error {
	return d.write(file, func(name string) error {
		if transient(file) {
			return putUnsynced(name, content)
		}
		var random [18]byte // as long as the UUID in the stock driver's names, which Prune knows
		rand.Read(random[:])
		temp := name + "." + hex.EncodeToString(random[:]) + ".tmp"
		err := inFolder(name, func() error { return createSynced(temp, content) })
		if err == nil {
			err = rename(temp, name)
		}
		if err != nil {
			_ = os.Remove(temp) // Prune takes what this misses
			return err
		}
		return d.syncName(file)
	})
}

// Move renames a file.
func (d *Driver) Move(ctx context.Context, from, to string) error {
	if _, err := d.Stat(ctx, from); err != nil {
		return err
	}
	return d.write(to, func(name string) error {
		if err := inFolder(name, func() error { return rename(d.root+from, name) }); err != nil {
			return err
		}
		return d.syncName(to)
	})
}

// write calls put with the file's name on this machine.
func (d *Driver) write(file string, put func(name string) error) error {
	if !driver.PathRegexp.MatchString(file) || !fs.ValidPath(file[1:]) {
		return driver.InvalidPathError{Path: file}
	}
	d.writing <- struct{}{}
	defer func() { <-d.writing }()
	d.pruning.RLock()
	defer d.pruning.RUnlock()
	return put(d.root + file)
}

// syncName makes the name of a file durable, with those of its folders.
func (d *Driver) syncName(file string) error {
	if err := d.sync(path.Dir(file)); err != nil {
		return err
	}
	return d.syncParents(path.Dir(file))
}

// putUnsynced writes an upload's start time or hash state, which would otherwise cost
// most of a push's syncs. The upload's bytes are synced as ever.
func putUnsynced(name string, content []byte) error {
	if err := inFolder(name, func() error { return os.WriteFile(name+".tmp", content, 0o666) }); err != nil {
		return err
	}
	return rename(name+".tmp", name)
}

// inFolder calls create, and if that finds no folder for name, makes it and calls again.
func inFolder(name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir := filepath.Dir(name)
	if err := inFolder(dir, func() error { return os.Mkdir(dir, 0o777) }); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return create()
}

func createSynced(name string, content []byte) error {
	file, err := openFile(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// rename is [os.Rename] without its look at the target.
func rename(from, to string) error {
	_, err := retry("rename", to, func() (int, error) { return 0, unix.Rename(from, to) })
	return err
}

func syncFolder(dir string) error {
	folder, err := openFile(dir, unix.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a later delete took it
	} else if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
