package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// folderEntries reads an unpacked bundle in a bundle's order, or another tool's folder.
type folderEntries struct {
	root    *os.Root
	counter *byteCounter
	files   []entry
	open    *os.File
}

func (in *input) openFolder(name string, g *byteCounter) error {
	root, err := os.OpenRoot(name)
	if err != nil {
		return err
	}
	f := &folderEntries{root: root, counter: g}
	in.next = f.next
	in.closers = append(in.closers, root.Close, func() error { return f.open.Close() })
	switch {
	case f.has(recordFile):
		return f.addBundle()
	case f.has(ocispec.ImageIndexFile), f.has(savedManifest):
		return f.addAll()
	default:
		return errNoLayout
	}
}

func (f *folderEntries) has(name string) bool {
	_, err := f.root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *folderEntries) addBundle() error {
	for _, top := range []string{recordFile, signatureFile, ocispec.ImageIndexFile, ocispec.ImageBlobsDir} {
		if !f.has(top) {
			continue
		}
		if err := f.addTree(top); err != nil {
			return err
		}
	}
	return nil
}

// addAll goes only into the folders that a layout has. Any other is one empty entry, so that it can be named as left out.
func (f *folderEntries) addAll() error {
	tops, err := fs.ReadDir(f.root.FS(), ".")
	if err != nil {
		return err
	}
	for _, top := range tops {
		name := top.Name()
		if !top.Type().IsRegular() && name != ocispec.ImageBlobsDir && !isList(name) && !savedFile.MatchString(name) {
			f.files = append(f.files, entry{name: name, Reader: strings.NewReader("")})
			continue
		}
		if err := f.addTree(name); err != nil {
			return err
		}
	}
	return nil
}

func (f *folderEntries) addTree(top string) error {
	info, err := f.root.Lstat(top)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return f.add(top, fs.FileInfoToDirEntry(info), nil)
	}
	return fs.WalkDir(f.root.FS(), top, f.add)
}

func (f *folderEntries) add(name string, file fs.DirEntry, err error) error {
	if err != nil || file.IsDir() || strings.HasPrefix(file.Name(), ".") {
		return err
	}
	info, err := f.stat(name)
	isLink := file.Type() == fs.ModeSymlink
	switch {
	case isLink && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("its entry %.100q is a link to a file that is not there; import the folder where it was built, or copy it with cp -rL", name)
	case isLink && err != nil && !errors.Is(err, fs.ErrPermission):
		return notRegular(name)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return notRegular(name)
	case len(f.files) >= maxEntries:
		return fmt.Errorf("it has more files than the limit of %d", maxEntries)
	}
	f.files = append(f.files, entry{name: name, size: info.Size()})
	f.counter.total += info.Size()
	return nil
}

// mayLinkOutside reports whether a file may be a link out of the folder, as the blobs of rules_oci are. A blob must
// match the digest in its name, so nobody can bring in a file this way whose content they do not already have.
func mayLinkOutside(name string) bool { return blobDigest(name) != "" }

func (f *folderEntries) stat(name string) (fs.FileInfo, error) {
	if mayLinkOutside(name) {
		return os.Stat(filepath.Join(f.root.Name(), name))
	}
	return f.root.Stat(name)
}

func (f *folderEntries) openFile(name string) (*os.File, error) {
	if mayLinkOutside(name) {
		return os.Open(filepath.Join(f.root.Name(), name))
	}
	return f.root.Open(name)
}

func (f *folderEntries) next() (e entry, err error) {
	_ = f.open.Close() // it was only read, and may be nil or closed
	if len(f.files) == 0 {
		return e, io.EOF
	}
	e = f.files[0]
	f.files = f.files[1:]
	if e.Reader != nil {
		return e, nil
	}
	f.open, err = f.openFile(e.name)
	e.Reader = countingReader{io.LimitReader(f.open, e.size), f.counter}
	return e, err
}
