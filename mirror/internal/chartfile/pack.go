package chartfile

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/ignore"
)

// Pack makes an archive of the files that Helm would load from a chart folder.
// The result depends only on their names and content, and [Read] accepts it.
func Pack(dir string) ([]byte, error) {
	files, err := readFolder(dir, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	root := new(tree)
	if err := root.loadFiles(files, new(usage)); err != nil {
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

// folderReader reads a chart folder as Helm does: in the order of names,
// through symbolic links, and without what .helmignore lists.
type folderReader struct {
	dir    string
	wanted func(name string) bool // of files and folders alike
	rules  *ignore.Rules
	used   usage
	files  []*file
}

func readFolder(dir string, wanted func(name string) bool) ([]*file, error) {
	if _, err := os.Stat(filepath.Join(dir, chartYAML)); err != nil {
		return nil, fmt.Errorf("%s is not a chart folder: %w", dir, err)
	}
	ignoreFile := filepath.Join(dir, ignore.HelmIgnore)
	rules, err := ignore.ParseFile(ignoreFile)
	if errors.Is(err, fs.ErrNotExist) {
		rules = ignore.Empty()
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", ignoreFile, err)
	}
	rules.AddDefaults()
	r := folderReader{dir: dir, wanted: wanted, rules: rules}
	err = r.readEntries("")
	return r.files, err
}

func (r *folderReader) readEntries(folder string) error {
	entries, err := os.ReadDir(filepath.Join(r.dir, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := path.Join(folder, entry.Name()); r.wanted(name) {
			if err := r.read(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *folderReader) read(name string) error {
	location := filepath.Join(r.dir, name)
	info, err := os.Stat(location)
	switch {
	case err != nil:
		return err
	case r.rules.Ignore(name, info):
		return nil
	case info.IsDir():
		if err := r.used.addFile(); err != nil {
			return err
		}
		return r.readEntries(name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; remove it or add it to %s", location, ignore.HelmIgnore)
	}
	if err := cmp.Or(r.used.addFile(), r.used.addBytes(info.Size())); err != nil {
		return err
	}
	data, err := os.ReadFile(location)
	r.files = append(r.files, &file{name: name, data: data})
	return err
}
