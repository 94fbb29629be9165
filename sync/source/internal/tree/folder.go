package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	errAtollsOwn = errors.New("it is Atoll's own")
	errNoFolder  = errors.New("it is no folder")
)

// Folder is an [fs.FS] of a folder on this machine, which no name and no symbolic link leads out of. It remembers
// the state of each file and folder that it was asked for, so that it can tell a change.
type Folder struct {
	dir    string
	hidden []string
	seen   map[look]string
	sizes  map[string]int64
}

// look is one question about a file, whose answer may change.
type look struct {
	name string
	list bool
}

// NewFolder returns the folder dir, less what is at or under the hidden paths. All are absolute,
// and have no symbolic link in them.
func NewFolder(dir string, hidden ...string) *Folder {
	return &Folder{dir: dir, hidden: hidden, seen: map[look]string{}, sizes: map[string]int64{}}
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// target follows the symbolic links in a name.
func (f *Folder) target(name string) string {
	target, _ := filepath.EvalSymlinks(f.path(name)) // whoever asks for the file gets the error
	return cmp.Or(target, f.path(name))
}

func (f *Folder) hides(target string) bool {
	const separator = string(filepath.Separator)
	return slices.ContainsFunc(f.hidden, func(hidden string) bool { return strings.HasPrefix(target+separator, hidden+separator) })
}

func inside[T any](f *Folder, name string, use func(fs.FS, string) (T, error)) (result T, err error) {
	if f.hides(f.target(name)) {
		return result, errAtollsOwn
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return result, err
	}
	defer root.Close()
	return use(root.FS(), name)
}

// Open opens a file or a folder.
func (f *Folder) Open(name string) (fs.File, error) {
	file, err := inside(f, name, fs.FS.Open)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && !info.IsDir() {
		f.sizes[f.path(name)] = info.Size()
	}
	return file, nil
}

// Stat follows a symbolic link.
func (f *Folder) Stat(name string) (fs.FileInfo, error) {
	info, err := inside(f, name, fs.Stat)
	f.note(look{name: name}, f.describe(name, info, err))
	return info, err
}

// Lstat does not follow a symbolic link.
func (f *Folder) Lstat(name string) (fs.FileInfo, error) { return inside(f, name, fs.Lstat) }

// ReadLink returns the text of a symbolic link.
func (f *Folder) ReadLink(name string) (string, error) { return inside(f, name, fs.ReadLink) }

// ReadDir returns a folder's entries, sorted by name.
func (f *Folder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := f.list(name)
	f.note(look{name: name, list: true}, describeList(entries, err))
	return entries, err
}

func (f *Folder) list(name string) ([]fs.DirEntry, error) {
	entries, err := inside(f, name, readDir)
	folder := f.target(name)
	isHidden := func(entry fs.DirEntry) bool {
		if entry.Type() == fs.ModeSymlink {
			return f.hides(f.target(name + "/" + entry.Name()))
		}
		return f.hides(filepath.Join(folder, entry.Name()))
	}
	return slices.DeleteFunc(entries, isHidden), err
}

// readDir looks before it opens, since opening a FIFO waits for a writer.
func readDir(files fs.FS, name string) ([]fs.DirEntry, error) {
	info, err := fs.Stat(files, name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, errNoFolder
	}
	return fs.ReadDir(files, name)
}

// note keeps the first answer, so that a change in the middle of a reading counts.
func (f *Folder) note(question look, answer string) {
	f.seen[question] = cmp.Or(f.seen[question], answer)
}

// describe returns a text that changes when the file does. It includes the target of a link, since the files of one
// checkout often have the same time.
func (f *Folder) describe(name string, info fs.FileInfo, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case info.IsDir():
		return "folder"
	}
	return fmt.Sprint(info.Size(), info.Mode(), info.ModTime().UnixNano(), f.target(name))
}

// describeList leaves out the files that editors make beside the one that is open.
func describeList(entries []fs.DirEntry, err error) string {
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && !strings.HasSuffix(entry.Name(), "~") {
			names = append(names, fs.FormatDirEntry(entry))
		}
	}
	return fmt.Sprint(names, err)
}

// Sizes returns the size of each file that was opened, by its absolute path.
func (f *Folder) Sizes() map[string]int64 { return f.sizes }

// Looked returns the absolute paths that were asked for, be they there or not.
func (f *Folder) Looked() (paths []string) {
	for question := range f.seen {
		paths = append(paths, f.path(question.name))
	}
	return paths
}

// Changed reports whether anything that was asked for looks different now.
func (f *Folder) Changed() bool {
	for question, answer := range f.seen {
		if f.answer(question) != answer {
			return true
		}
	}
	return false
}

func (f *Folder) answer(question look) string {
	if question.list {
		return describeList(f.list(question.name))
	}
	info, err := inside(f, question.name, fs.Stat)
	return f.describe(question.name, info, err)
}
