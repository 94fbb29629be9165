package tree

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/atoll/atoll/config"
)

// Path is a file or a folder in a tree, which need not exist. Values are comparable.
type Path struct {
	Tree *Tree
	// Name is clean, has "/" between its parts, and is "." for the root.
	Name string
}

// Join follows a relative path. The result may be outside the tree, and then cannot be read.
// An absolute path is outside.
func (p Path) Join(relative string) Path {
	if path.IsAbs(relative) {
		return Path{Tree: p.Tree, Name: path.Clean(relative)}
	}
	return Path{Tree: p.Tree, Name: path.Join(p.Name, relative)}
}

// Resolve is [Path.Join], but takes an absolute path on this machine that leads into the tree, as tools print them.
func (p Path) Resolve(name string) Path {
	folder, isLocal := p.Tree.files.(*Folder)
	if !isLocal || !filepath.IsAbs(name) {
		return p.Join(name)
	}
	relative, err := filepath.Rel(folder.dir, name)
	if err != nil || !filepath.IsLocal(relative) {
		return p.Join(name)
	}
	return p.Tree.Root().Join(filepath.ToSlash(relative))
}

// FolderName is [Path.Base], but for the root of a local tree returns that folder's own name.
func (p Path) FolderName() string {
	if folder, isLocal := p.Tree.files.(*Folder); isLocal {
		return filepath.Base(folder.path(p.Name))
	}
	return p.Base()
}

// Dir returns the folder that holds p.
func (p Path) Dir() Path { return Path{Tree: p.Tree, Name: path.Dir(p.Name)} }

// Base returns the last part of the name.
func (p Path) Base() string { return path.Base(p.Name) }

// Within reports whether p is folder, or lies under it.
func (p Path) Within(folder Path) bool {
	_, isBelow := below(p.Name, folder.Name)
	return isBelow && p.Tree == folder.Tree && fs.ValidPath(p.Name)
}

// From returns the name of p from a folder that it lies under.
func (p Path) From(folder Path) string { return strings.TrimPrefix(p.Name, folder.Name+"/") }

// String returns what messages call p.
func (p Path) String() string {
	if path.IsAbs(p.Name) {
		return p.Name
	}
	return p.Tree.show(p.Name)
}

// Stat follows a symbolic link.
func (p Path) Stat() (fs.FileInfo, error) { return p.Tree.Stat(p.Name) }

// maxLinks is how many Linux follows for one name.
const maxLinks = 40

// Real returns the name of p that has no symbolic link in it. It is for a p that [Path.Stat] finds.
func (p Path) Real() Path {
	at := p.Tree.Root()
	rest := strings.Split(p.Name, "/")
	for links := 0; len(rest) > 0; {
		next := at.Join(rest[0])
		rest = rest[1:]
		target, err := fs.ReadLink(p.Tree.files, next.Name)
		if err != nil || links == maxLinks {
			at = next
			continue
		}
		links++
		rest = append(strings.Split(filepath.ToSlash(target), "/"), rest...)
	}
	return at
}

// IsDir reports whether p is a folder that can be looked at.
func (p Path) IsDir() bool {
	info, err := p.Stat()
	return err == nil && info.IsDir()
}

// IsFile reports whether p is there, and is no folder.
func (p Path) IsFile() bool {
	info, err := p.Stat()
	return err == nil && !info.IsDir()
}

// IsAbsent reports whether p is known not to be there. One that cannot be looked at may be.
func (p Path) IsAbsent() bool {
	_, err := p.Stat()
	return errors.Is(err, fs.ErrNotExist)
}

// List returns the entries of a folder, sorted by name.
func (p Path) List() ([]fs.DirEntry, error) { return p.Tree.ReadDir(p.Name) }

// Text reads a file as [config.ReadText] does.
func (p Path) Text() ([]byte, error) {
	file, err := p.Tree.Open(p.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return config.DecodeText(p.String(), file)
}

// Use notes that p is read as a part of something, so that a search does not read it again alone.
func (p Path) Use() {
	p = p.Original()
	p.Tree.used[p.Name] = true
}

// Used reports whether [Path.Use] was called for p.
func (p Path) Used() bool {
	p = p.Original()
	return p.Tree.used[p.Name]
}

func depth(name string) int { return strings.Count(name, "/") + 1 }
