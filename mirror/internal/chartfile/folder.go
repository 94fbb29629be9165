package chartfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"helm.sh/helm/v3/pkg/ignore"
)

// localFiles is this machine's files. Unlike os.DirFS it takes any path, since the user's own
// chart may depend on one anywhere, and errors should name files as the user does.
type localFiles struct{}

func (localFiles) Open(name string) (fs.File, error)     { return os.Open(name) }
func (localFiles) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// folderReader reads a chart folder as Helm does: in the order of names,
// through symbolic links, and without what .helmignore lists.
type folderReader struct {
	fsys   fs.FS
	dir    string
	wanted func(name string) bool // of files and folders alike
	rules  *ignore.Rules
	used   *usage
	files  []*file
}

func readFolder(fsys fs.FS, dir string, wanted func(name string) bool, used *usage) ([]*file, error) {
	if _, err := fs.Stat(fsys, path.Join(dir, chartYAML)); err != nil {
		return nil, fmt.Errorf("%s is not a chart folder: %w", dir, err)
	}
	ignoreFile := path.Join(dir, ignore.HelmIgnore)
	rules, err := readRules(fsys, ignoreFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignoreFile, err)
	}
	rules.AddDefaults()
	r := folderReader{fsys: fsys, dir: dir, wanted: wanted, rules: rules, used: used}
	err = r.readEntries("")
	return r.files, err
}

func readRules(fsys fs.FS, name string) (*ignore.Rules, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ignore.Empty(), nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxManifestSize:
		return nil, fmt.Errorf("it is not a regular file of at most %d MiB", maxManifestSize>>20)
	}
	text, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	return ignore.Parse(bytes.NewReader(text))
}

func (r *folderReader) readEntries(folder string) error {
	entries, err := fs.ReadDir(r.fsys, path.Join(r.dir, folder))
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
	location := path.Join(r.dir, name)
	info, err := fs.Stat(r.fsys, location)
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
	data, err := fs.ReadFile(r.fsys, location)
	r.files = append(r.files, &file{name: name, data: data})
	return err
}
