package tree

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Mount puts a file or a folder of another tree into an assembled one.
type Mount struct {
	From Path
	// To is its clean name in the assembled tree.
	To string
	// Excludes, if set, reports whether a file or a folder under From is left out.
	Excludes func(Path) bool
}

// assembly is an [fs.FS] in which a later mount's file hides an earlier one's.
type assembly []Mount

// Assemble returns the top of a tree that is made of parts of others, of which there is at least one.
// Messages call its files what they are called there, and put shown in front of any other name.
func Assemble(shown string, mounts []Mount) Path {
	files := assembly(mounts)
	show := func(name string) string {
		if original, ok := files.original(name); ok {
			return original.String()
		}
		return shown + "//" + name
	}
	t := &Tree{files: files, budget: mounts[0].From.Tree.budget, show: show, used: map[string]bool{}}
	for _, mount := range mounts {
		t.Host = cmp.Or(t.Host, mount.From.Tree.Host)
	}
	return t.Root()
}

// Original returns what p stands for if it is in an assembled tree, and else p.
func (p Path) Original() Path {
	files, _ := p.Tree.files.(assembly)
	if original, ok := files.original(p.Name); ok {
		return original.Original()
	}
	return p
}

// below returns the rest of a name that is folder or lies under it.
func below(name, folder string) (rest string, ok bool) {
	if folder == "." {
		return name, true
	}
	return strings.CutPrefix(name+"/", folder+"/")
}

func (m Mount) original(name string) (Path, bool) {
	rest, ok := below(name, m.To)
	if !ok || !fs.ValidPath(name) {
		return Path{}, false
	}
	original := m.From.Join(rest)
	if m.Excludes != nil && m.Excludes(original) {
		return Path{}, false
	}
	_, err := original.Stat()
	return original, err == nil
}

// step returns the entry of folder that leads down to the mount.
func (m Mount) step(folder string) (entry string, ok bool) {
	rest, ok := below(m.To, folder)
	entry, _, _ = strings.Cut(rest, "/")
	return entry, ok && m.To != folder
}

func (a assembly) original(name string) (Path, bool) {
	for _, mount := range slices.Backward(a) {
		if original, ok := mount.original(name); ok {
			return original, true
		}
	}
	return Path{}, false
}

// locate is original, but also gives some folder for one that only leads down to a mount.
func (a assembly) locate(name string) (Path, error) {
	if original, ok := a.original(name); ok {
		return original, nil
	}
	for _, mount := range a {
		if _, ok := mount.step(name); ok {
			return mount.From.Tree.Root(), nil
		}
	}
	return Path{}, fs.ErrNotExist
}

func (a assembly) Open(name string) (fs.File, error) {
	p, err := a.locate(name)
	if err != nil {
		return nil, err
	}
	return p.Tree.Open(p.Name)
}

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

func (a assembly) Stat(name string) (fs.FileInfo, error) {
	p, err := a.locate(name)
	if err != nil {
		return nil, err
	}
	info, err := p.Stat()
	if err != nil {
		return nil, err
	}
	return renamed{FileInfo: info, name: path.Base(name)}, nil
}

func (a assembly) ReadDir(name string) ([]fs.DirEntry, error) {
	if _, err := a.locate(name); err != nil {
		return nil, err
	}
	names, err := a.namesIn(name)
	if err != nil {
		return nil, err
	}
	var entries []fs.DirEntry
	for _, entry := range names {
		info, err := a.Stat(path.Join(name, entry))
		if err == nil { // else it is excluded
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, nil
}

func (a assembly) namesIn(folder string) ([]string, error) {
	names := map[string]bool{}
	for _, mount := range a {
		if entry, ok := mount.step(folder); ok {
			names[entry] = true
		}
		original, ok := mount.original(folder)
		if !ok || !original.IsDir() {
			continue
		}
		entries, err := original.List()
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			names[entry.Name()] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}
