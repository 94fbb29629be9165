package tree

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/atoll/atoll/config/problem"
)

// The limits of one reading of all sources. A file counts each time that it is opened.
const (
	maxOpens = 1_000_000
	maxBytes = 1 << 30
	maxDepth = 64
)

// ErrLimit is wrapped by the error of a reading that has met a limit. Nothing more can be read then.
var ErrLimit = errors.New("the sources pass the limit")

// Budget counts what has been read, in any number of trees.
type Budget struct{ opens, bytes int64 }

func (b *Budget) spend(size int64) error {
	b.opens++
	b.bytes += size
	if b.opens > maxOpens || b.bytes > maxBytes {
		return problem.New(problem.Misuse, "%w of %d files or %d MiB read", ErrLimit, maxOpens, maxBytes>>20).
			Fix("name a smaller folder, or leave a part out with skip")
	}
	return nil
}

// Tree is a checkout, a fetched repository or an artifact. It is not safe for concurrent use.
type Tree struct {
	// Host is where remote files were fetched from. It is "" for the user's own.
	Host string

	files  fs.FS
	budget *Budget
	show   func(name string) string
	used   map[string]bool
}

// Local returns the tree of a folder. Messages call the folder dir shown, and give the whole path of what is not under that.
func Local(folder *Folder, dir, shown string, budget *Budget) *Tree {
	show := func(name string) string {
		relative, err := filepath.Rel(dir, folder.path(name))
		if err != nil || !filepath.IsLocal(relative) {
			return folder.path(name)
		}
		return filepath.Join(shown, relative)
	}
	return &Tree{files: folder, budget: budget, show: show, used: map[string]bool{}}
}

// Remote returns the tree of what was fetched from url. Messages call its files URL//NAME, as kustomize does.
func Remote(files fs.FS, url string, budget *Budget) *Tree {
	show := func(name string) string { return url + "//" + name }
	return &Tree{files: files, budget: budget, show: show, used: map[string]bool{}}
}

// Root returns the tree's top folder.
func (t *Tree) Root() Path { return Path{Tree: t, Name: "."} }

// Open makes the tree an [fs.FS], for libraries. It opens only folders and regular files.
func (t *Tree) Open(name string) (fs.File, error) {
	info, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, problem.New("", "%s is no regular file", t.show(name)).Fix("remove it, or leave it out with skip")
	}
	if err := t.budget.spend(info.Size()); err != nil {
		return nil, err
	}
	file, err := t.files.Open(name)
	return file, t.explain(name, err)
}

// Stat follows a symbolic link, if that stays in the tree.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	if err := t.check(name); err != nil {
		return nil, err
	}
	info, err := fs.Stat(t.files, name)
	return info, t.explain(name, err)
}

// ReadDir returns a folder's entries, sorted by name.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := t.check(name); err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(t.files, name)
	if err != nil {
		return nil, t.explain(name, err)
	}
	if err := t.budget.spend(int64(len(entries))); err != nil {
		return nil, err
	}
	return entries, nil
}

func (t *Tree) check(name string) error {
	switch {
	case !fs.ValidPath(name):
		return problem.New("", "%s is outside the source's root %s", path.Clean(name), t.show(".")).
			Fix("move it inside, or set root to a folder that holds it")
	case depth(name) > maxDepth:
		return problem.New("", "%s is deeper than the limit of %d folders", t.show(name), maxDepth).
			Fix("look for a symbolic link that leads to its own folder")
	}
	return nil
}

// explain names the file as people know it, and keeps errors.Is true for fs.ErrNotExist.
func (t *Tree) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrLimit) { // of a tree that this one is assembled from
		return err
	}
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return problem.New("", "%s: %w", t.show(name), fs.ErrNotExist).Fix("create it or correct the path")
	}
	return problem.New("", "%s cannot be read: %w", t.show(name), err).Fix("make it a readable file inside the source's root")
}
