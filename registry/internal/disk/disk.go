// Package disk is distribution's filesystem driver, made to survive a power cut.
//
// The stock driver syncs a file's bytes, but neither the folder that a blob is renamed
// into nor the folders that it creates on the way, so an acknowledged write can vanish.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/distribution/distribution/v3/registry/storage/driver/filesystem"
	"golang.org/x/sync/singleflight"

	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/parallel"
)

const (
	maxThreads   = 100 // distribution's default
	knownFolders = 4096
)

// Driver is a storage driver whose writes are on disk once they return.
type Driver struct {
	driver.StorageDriver
	root string

	// reading and writing bound the threads that a slow disk can hold.
	reading, writing chan struct{}

	// pruning keeps a folder from being removed between a write's making it and filling it.
	pruning sync.RWMutex

	// sync makes the entries of one folder durable.
	sync func(dir string) error

	// durable holds the folders whose own names are known to be on disk.
	durable *cache.Cache[string, struct{}]

	// These spare writers who work side by side the syncs that another is making.
	syncingParents singleflight.Group
	syncing        syncGroup
}

// New returns a driver for the folder root.
func New(root string) *Driver {
	return &Driver{
		root:          filepath.Clean(root),
		reading:       make(chan struct{}, maxThreads),
		writing:       make(chan struct{}, maxThreads),
		StorageDriver: filesystem.New(filesystem.DriverParameters{RootDirectory: root, MaxThreads: maxThreads}),
		sync:          func(dir string) error { return syncFolder(filepath.Join(root, dir)) },
		durable:       cache.New[string](knownFolders, cache.One[struct{}]),
	}
}

// Writer opens a file for writing.
func (d *Driver) Writer(ctx context.Context, file string, appending bool) (driver.FileWriter, error) {
	d.pruning.RLock()
	defer d.pruning.RUnlock()
	return d.StorageDriver.Writer(ctx, file, appending)
}

// Delete removes a file or a folder.
func (d *Driver) Delete(ctx context.Context, target string) error {
	if err := d.StorageDriver.Delete(ctx, target); err != nil || transient(target) {
		return err
	}
	d.durable.Clear()
	return d.sync(path.Dir(target))
}

// transient reports whether a path belongs to an unfinished upload, which a client
// begins again if it is lost.
func transient(file string) bool { return strings.Contains(file, "/_uploads/") }

// syncParents makes the name of dir, and of each folder above it, durable.
func (d *Driver) syncParents(dir string) error {
	if dir == "/" {
		return nil
	}
	_, err := d.durable.Get(dir, func() (struct{}, error) {
		// After a delete, dir may be another folder than the one whose name is being synced.
		_, err, _ := d.syncingParents.Do(fmt.Sprint(d.durable.Writes(), dir), func() (any, error) {
			parent := path.Dir(dir)
			return nil, errors.Join(d.syncing.do(parent, d.sync), d.syncParents(parent))
		})
		return struct{}{}, err
	})
	return err
}

// A large folder is pruned by several goroutines. Most have one entry.
const (
	entriesPerPruner = 32
	maxPruners       = 4
)

// unfinished matches the file that PutContent writes before it renames it.
var unfinished = regexp.MustCompile(`\.[0-9a-f-]{36}\.tmp$`)

// Prune removes the empty folders below dir, and the files that a killed PutContent left.
// They mean nothing to a reader, so one that cannot be removed is no failure.
func (d *Driver) Prune(ctx context.Context, dir string) { d.prune(ctx, filepath.Join(d.root, dir)) }

func (d *Driver) prune(ctx context.Context, dir string) (empty bool) {
	entries, err := os.ReadDir(dir)
	removed := parallel.Map(min(1+len(entries)/entriesPerPruner, maxPruners), entries, func(entry fs.DirEntry) bool {
		if ctx.Err() != nil {
			return false
		}
		name := filepath.Join(dir, entry.Name())
		useless := entry.IsDir() && d.prune(ctx, name) || entry.Type().IsRegular() && unfinished.MatchString(name)
		return useless && d.removeBetweenWrites(name)
	})
	return err == nil && !slices.Contains(removed, false)
}

// removeBetweenWrites fails, as it should, if a write has filled the folder or renamed the file.
func (d *Driver) removeBetweenWrites(name string) (removed bool) {
	d.pruning.Lock()
	defer d.pruning.Unlock()
	d.durable.Clear()
	return os.Remove(name) == nil
}
