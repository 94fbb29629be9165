package chartfile

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Pack makes an archive of the files that Helm would load from a chart folder, with the
// dependencies in other folders that it does not vendor. The result depends only on their
// names and content, and [Read] accepts it.
func Pack(dir string) ([]byte, error) {
	return packFolder(localFiles{}, filepath.ToSlash(dir))
}

// Open returns the archive at name, which [Read] accepts, or packs the folder there as [Pack] does.
func Open(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return packFolder(fsys, name)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a chart's folder nor its archive", name)
	case info.Size() > MaxSize:
		return nil, errTooLarge
	}
	archive, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	_, err = load(archive)
	return archive, err
}

func packFolder(fsys fs.FS, dir string) ([]byte, error) {
	root, files, err := (&builder{fsys: fsys}).build(path.Clean(dir))
	if err != nil {
		return nil, err
	}
	return pack(root, files)
}

// packSubfolder packs a subchart that is a folder in an archive.
func packSubfolder(sub *tree) ([]byte, error) {
	inside := func(name string) bool { return strings.HasPrefix(name, sub.prefix) }
	files, err := readArchive(sub.archive, new(usage), inside)
	if err != nil {
		return nil, err
	}
	return pack(sub, slices.DeleteFunc(files, func(f *file) bool { return !inside(f.name) }))
}

func pack(t *tree, files []*file) ([]byte, error) {
	slices.SortStableFunc(files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	for _, f := range files {
		name := t.metadata.Name + "/" + strings.TrimPrefix(f.name, t.prefix)
		if err := writeEntry(w, tar.Header{Name: name, Mode: 0o644, ModTime: time.Unix(0, 0)}, f.data); err != nil {
			return nil, err
		}
	}
	if err := tar.NewWriter(w).Close(); err != nil { // the end marker
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	// A folder can hold names that an archive may not, such as with a backslash.
	if _, err := load(out.Bytes()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}
