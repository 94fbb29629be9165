package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/atoll/atoll/config"
)

// CopyCache copies a folder of the cache, if it exists, into the data folder at dir, which it then creates.
func (d *Disk) CopyCache(folder, dir string) error {
	from := filepath.Join(d.CacheDir(), folder)
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(dir, cachePath), config.DataMode); err != nil {
		return err
	}
	return copyTree(from, filepath.Join(dir, cachePath, folder))
}

// copyTree differs from [os.CopyFS] in that it follows links, and passes over what a sync removes meanwhile.
func copyTree(from, to string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return copyFile(source, to)
	}
	names, err := source.Readdirnames(0)
	if err := cmp.Or(err, os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	for _, name := range names {
		if err := copyTree(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(source *os.File, to string) error {
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Close())
}
