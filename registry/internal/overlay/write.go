package overlay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"time"

	"github.com/distribution/distribution/v3/registry/storage/driver"
)

type file struct {
	size     int64
	changed  time.Time
	isFolder bool
	open     func(context.Context) (io.ReadSeekCloser, error)
}

func (f file) info(name string) driver.FileInfo {
	return driver.FileInfoInternal{FileInfoFields: driver.FileInfoFields{Path: name, Size: f.size, ModTime: f.changed, IsDir: f.isFolder}}
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// PutContent replaces a file.
func (d *Driver) PutContent(_ context.Context, name string, content []byte) error {
	content = bytes.Clone(content)
	open := func(context.Context) (io.ReadSeekCloser, error) { return inMemory{bytes.NewReader(content)}, nil }
	d.put(name, file{size: int64(len(content)), changed: time.Now(), open: open})
	return nil
}

func (d *Driver) put(name string, f file) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[name] = f
	for ; name != "/"; name = path.Dir(name) {
		folder := path.Dir(name)
		if d.folders[folder] == nil {
			d.folders[folder] = map[string]bool{}
		}
		d.folders[folder][path.Base(name)] = true
	}
}

// Move renames a file, and copies no bytes.
func (d *Driver) Move(ctx context.Context, from, to string) error {
	f, err := d.file(ctx, from)
	if err != nil {
		return err
	}
	if f.isFolder {
		return errors.ErrUnsupported
	}
	d.put(to, f)
	return d.Delete(ctx, from)
}

// Delete hides a file or a folder.
func (d *Driver) Delete(_ context.Context, name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deleted[name] = true
	delete(d.folders[path.Dir(name)], path.Base(name))
	d.drop(name)
	return nil
}

// drop needs mu.
func (d *Driver) drop(name string) {
	for child := range d.folders[name] {
		d.drop(path.Join(name, child))
	}
	delete(d.folders, name)
	delete(d.files, name)
}

// Prune does nothing, since an overlay is thrown away.
func (*Driver) Prune(context.Context, string) {}
