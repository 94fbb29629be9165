package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"golang.org/x/sys/unix"
)

// A pass over the store reads a dozen tiny files for each tag. The stock driver's tracing and pattern
// checks cost more than such a read, and so does package os, which offers each file to the poller.

// smallFile takes in links, records and most manifests.
const smallFile = 8 << 10

var smallBuffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// GetContent returns a file's bytes. An upload whose notes a power cut has emptied counts as lost.
func (d *Driver) GetContent(_ context.Context, file string) ([]byte, error) {
	content, err := read(d, file, readFile)
	if err == nil && len(content) == 0 && transient(file) {
		return nil, driver.PathNotFoundError{Path: file}
	}
	return content, err
}

// Stat describes a file or a folder.
func (d *Driver) Stat(_ context.Context, file string) (driver.FileInfo, error) {
	info, err := read(d, file, os.Stat)
	if err != nil {
		return nil, err
	}
	fields := driver.FileInfoFields{Path: file, ModTime: info.ModTime(), IsDir: info.IsDir()}
	if !info.IsDir() {
		fields.Size = info.Size()
	}
	return driver.FileInfoInternal{FileInfoFields: fields}, nil
}

// List returns the paths of a folder's entries, in no order.
func (d *Driver) List(_ context.Context, folder string) ([]string, error) {
	paths, err := read(d, folder, readNames)
	prefix := strings.TrimSuffix(folder, "/") + "/"
	for i, name := range paths {
		paths[i] = prefix + name
	}
	return paths, err
}

// Reader returns the file itself, from offset on.
func (d *Driver) Reader(ctx context.Context, file string, offset int64) (io.ReadCloser, error) {
	if offset != 0 {
		return d.StorageDriver.Reader(ctx, file, offset)
	}
	return read(d, file, func(name string) (io.ReadCloser, error) {
		file, err := openFile(name, unix.O_RDONLY)
		if err != nil {
			return nil, err
		}
		return file, nil
	})
}

// read calls get with the file's name on this machine.
func read[T any](d *Driver, file string, get func(name string) (T, error)) (value T, err error) {
	inside := strings.TrimPrefix(file, "/")
	if inside != "" && !fs.ValidPath(inside) {
		return value, driver.InvalidPathError{Path: file}
	}
	d.reading <- struct{}{}
	defer func() { <-d.reading }()
	value, err = get(d.root + "/" + inside)
	if errors.Is(err, fs.ErrNotExist) {
		err = driver.PathNotFoundError{Path: file}
	}
	return value, err
}

func open(name string, flags int) (int, error) {
	return retry("open", name, func() (int, error) { return unix.Open(name, flags|unix.O_CLOEXEC, 0o666) })
}

func openFile(name string, flags int) (*os.File, error) {
	fd, err := open(name, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// retry repeats a system call that a signal has interrupted, as one can on a network's file system.
func retry(op, name string, call func() (int, error)) (int, error) {
	for {
		n, err := call()
		if err == nil {
			return n, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return 0, &fs.PathError{Op: op, Path: name, Err: err}
		}
	}
}

func readFile(name string) ([]byte, error) {
	fd, err := open(name, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	buffer := smallBuffers.Get().(*[smallFile]byte)
	defer smallBuffers.Put(buffer)
	for size := 0; size < smallFile; {
		n, err := retry("read", name, func() (int, error) { return unix.Read(fd, buffer[size:]) })
		if err != nil {
			return nil, err
		}
		if n == 0 {
			return slices.Clone(buffer[:size]), nil
		}
		size += n
	}
	return os.ReadFile(name)
}

func readNames(name string) (names []string, err error) {
	folder, err := openFile(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}
