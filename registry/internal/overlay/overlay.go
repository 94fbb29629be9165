// Package overlay is a storage driver that shows another's files, and keeps every change to itself.
package overlay

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"

	"github.com/distribution/distribution/v3/registry/storage/driver"
)

// Lower is what an overlay shows until it is changed. It has no method that writes.
type Lower interface {
	GetContent(ctx context.Context, file string) ([]byte, error)
	Open(ctx context.Context, file string, size int64) (io.ReadSeekCloser, error)
	Stat(ctx context.Context, file string) (driver.FileInfo, error)
	// Names returns those in a folder, and none if there is no such folder.
	Names(ctx context.Context, folder string) ([]string, error)
}

// Driver keeps what PutContent is given in memory, and what a Writer is given in a local folder.
type Driver struct {
	lower Lower
	dir   string

	mu      sync.Mutex
	files   map[string]file
	folders map[string]map[string]bool // the names in each folder that has been written in
	deleted map[string]bool            // the paths at and below which lower is hidden
	source  Source                     // set while bytes are omitted
}

// New returns a driver that shows lower. The caller removes dir when it is done.
func New(lower Lower, dir string) *Driver {
	return &Driver{lower: lower, dir: dir, files: map[string]file{}, folders: map[string]map[string]bool{}, deleted: map[string]bool{}}
}

// Name implements [driver.StorageDriver].
func (*Driver) Name() string { return "overlay" }

// find returns the file that was written at name, if any, and whether lower shows through there.
func (d *Driver) find(name string) (f file, written, shows bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f, written = d.files[name]
	return f, written, !written && !d.hides(name)
}

// hides needs mu.
func (d *Driver) hides(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if d.deleted[name] {
			return true
		}
	}
	return false
}

// GetContent returns a file's bytes.
func (d *Driver) GetContent(ctx context.Context, name string) ([]byte, error) {
	if _, _, shows := d.find(name); shows {
		return d.lower.GetContent(ctx, name)
	}
	content, err := d.Reader(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Reader returns an [io.ReadSeekCloser].
func (d *Driver) Reader(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	f, err := d.file(ctx, name)
	if err != nil {
		return nil, err
	}
	content, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := content.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return content, nil
}

// file returns the one at name, whichever side has it.
func (d *Driver) file(ctx context.Context, name string) (file, error) {
	f, written, shows := d.find(name)
	if written {
		return f, nil
	}
	if !shows {
		return f, driver.PathNotFoundError{Path: name}
	}
	info, err := d.lower.Stat(ctx, name)
	if err != nil {
		return f, err
	}
	open := func(ctx context.Context) (io.ReadSeekCloser, error) { return d.lower.Open(ctx, name, info.Size()) }
	return file{size: info.Size(), changed: info.ModTime(), isFolder: info.IsDir(), open: open}, nil
}

// Stat describes a file or a folder.
func (d *Driver) Stat(ctx context.Context, name string) (driver.FileInfo, error) {
	if len(d.namesIn(name)) > 0 {
		return file{isFolder: true}.info(name), nil
	}
	f, err := d.file(ctx, name)
	if err != nil {
		return nil, err
	}
	return f.info(name), nil
}

func (d *Driver) namesIn(folder string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.folders[folder]))
}

// List returns the paths in a folder, sorted.
func (d *Driver) List(ctx context.Context, folder string) ([]string, error) {
	below, err := d.lower.Names(ctx, folder)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range below {
		if _, _, shows := d.find(path.Join(folder, name)); shows {
			paths = append(paths, path.Join(folder, name))
		}
	}
	for _, name := range d.namesIn(folder) {
		paths = append(paths, path.Join(folder, name))
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Walk implements [driver.StorageDriver].
func (d *Driver) Walk(ctx context.Context, from string, visit driver.WalkFn, options ...func(*driver.WalkOptions)) error {
	return driver.WalkFallback(ctx, d, from, visit, options...)
}

// RedirectURL has none to give.
func (*Driver) RedirectURL(*http.Request, string) (string, error) { return "", nil }
