// Package filetree is a read-only file system for files that are not on the disk as such:
// those of a Git commit, or of an archive. Its symbolic links cannot lead out of it.
package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
)

// Limits on a tree.
const (
	maxEntries = 200_000 // files, folders and links
	MaxPath    = 4096    // bytes of a name with its folders, and of a link's target

	maxLinks = 40 // followed for one name, as in Linux
)

var (
	errTooMany = fmt.Errorf("it has more files than the limit of %d", maxEntries)
	errOutside = errors.New("a symbolic link leads out of the repository")
)

// Tree is safe for concurrent use once nothing more is added.
type Tree struct {
	root    *node
	entries int
}

// New returns an empty tree.
func New() *Tree { return &Tree{root: newDir(".")} }

// AddFile adds a file, whose content is read each time that it is opened. Like each method that adds,
// it makes the folders on the way, and replaces a file of that name.
func (t *Tree) AddFile(name string, size int64, read func() ([]byte, error)) error {
	return t.add(name, &node{mode: 0o444, size: size, read: read})
}

// AddDir adds a folder, unless it is there.
func (t *Tree) AddDir(name string) error { return t.add(name, newDir("")) }

// AddLink adds a symbolic link.
func (t *Tree) AddLink(name, target string) error {
	return t.add(name, &node{mode: fs.ModeSymlink | 0o777, size: int64(len(target)), target: target})
}

// AddUnreadable adds a folder in which every read fails with cause.
func (t *Tree) AddUnreadable(name string, cause error) error {
	return t.add(name, &node{mode: fs.ModeDir, unreadable: cause})
}

func (t *Tree) add(name string, n *node) error {
	if len(name) > MaxPath {
		return fmt.Errorf("it has a path that is longer than the limit of %d bytes", MaxPath)
	}
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("the path %q is not safe", name)
	}
	parts := strings.Split(name, "/")
	n.name = parts[len(parts)-1]
	dir := t.root
	for _, part := range parts[:len(parts)-1] {
		if dir.children[part] == nil {
			t.put(dir, newDir(part))
		}
		dir = dir.children[part]
		if dir.children == nil {
			return fmt.Errorf("the path %q leads through something that is no folder", name)
		}
	}
	old := dir.children[n.name]
	if old != nil && old.IsDir() != n.IsDir() {
		return fmt.Errorf("%q is both a file and a folder", name)
	}
	if old != nil && old.IsDir() {
		n = old
	}
	t.put(dir, n)
	if t.entries > maxEntries {
		return errTooMany
	}
	return nil
}

// put counts a repeated name too, so that no input is read without end.
func (t *Tree) put(dir, n *node) {
	n.name = strings.Clone(n.name) // or it would keep its whole path in memory
	n.parent = dir
	dir.children[n.name] = n
	t.entries++
}

// find returns what a name leads to. A link at its end is followed only if follow is set.
func (t *Tree) find(op, name string, follow bool) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	n, err := new(walk).from(t.root, name, follow)
	if err != nil {
		return nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return n, nil
}

// walk resolves one name.
type walk struct{ links int }

func (w *walk) from(n *node, name string, follow bool) (*node, error) {
	for more := true; more; {
		var part string
		part, name, more = strings.Cut(name, "/")
		next, err := n.step(part)
		if err == nil && next.mode.Type() == fs.ModeSymlink && (more || follow) {
			next, err = w.through(next)
		}
		if err != nil {
			return nil, err
		}
		n = next
	}
	return n, nil
}

func (w *walk) through(link *node) (*node, error) {
	w.links++
	switch {
	case w.links > maxLinks:
		return nil, syscall.ELOOP
	case strings.HasPrefix(link.target, "/"):
		return nil, errOutside
	}
	return w.from(link.parent, link.target, true)
}

func (n *node) step(part string) (*node, error) {
	switch {
	case !n.IsDir():
		return nil, syscall.ENOTDIR
	case part == "" || part == ".":
		return n, nil
	case part == ".." && n.parent == nil:
		return nil, errOutside
	case part == "..":
		return n.parent, nil
	case n.unreadable != nil:
		return nil, n.unreadable
	case n.children[part] == nil:
		return nil, fs.ErrNotExist
	}
	return n.children[part], nil
}
