package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// folderEntries reads an OCI layout, or an unpacked bundle, in a bundle's order.
type folderEntries struct {
	root  *os.Root
	gauge *gauge
	files []entry
	open  *os.File
}

func (in *input) openFolder(name string, g *gauge) error {
	root, err := os.OpenRoot(name)
	if err != nil {
		return err
	}
	f := &folderEntries{root: root, gauge: g}
	in.next, in.closers = f.next, append(in.closers, root.Close, func() error { return f.open.Close() })
	if _, err := root.Lstat(ocispec.ImageIndexFile); errors.Is(err, fs.ErrNotExist) {
		return errors.New("the folder has no index.json, so it is no OCI layout; name a file in it, or pack a chart's folder with helm package")
	}
	for _, top := range []string{recordFile, signatureFile, ocispec.ImageIndexFile, savedManifest, ocispec.ImageBlobsDir} {
		if info, err := root.Lstat(top); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return notRegular(top)
		}
		if err := fs.WalkDir(root.FS(), top, f.add); err != nil {
			return err
		}
	}
	return nil
}

func (f *folderEntries) add(name string, file fs.DirEntry, err error) error {
	if err != nil || file.IsDir() || strings.HasPrefix(file.Name(), ".") {
		return err
	}
	info, err := file.Info()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return notRegular(name)
	case len(f.files) == maxEntries:
		return fmt.Errorf("it has more files than the limit of %d", maxEntries)
	}
	f.files = append(f.files, entry{name: name, size: info.Size()})
	f.gauge.total += info.Size()
	return nil
}

func (f *folderEntries) next() (e entry, err error) {
	_ = f.open.Close() // it was only read, and may be nil
	if len(f.files) == 0 {
		return e, io.EOF
	}
	e, f.files = f.files[0], f.files[1:]
	f.open, err = f.root.Open(e.name)
	e.Reader = gauged{io.LimitReader(f.open, e.size), f.gauge}
	return e, err
}
