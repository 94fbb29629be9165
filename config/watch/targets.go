package watch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// maxLinks is how many symlinks Linux follows in one path.
const maxLinks = 40

// targets says where changes to some paths will show. No name in it has a symlink for a parent.
type targets struct {
	steps   set // every file, folder and link on the way to a path
	folders set // the paths that are folders
	watched set // the folders in which one of those can change

	places map[string]place // many paths share their parents
}

// place is where a path leads. If it leads nowhere, name is the step at which it ends.
type place struct {
	name   string
	folder bool
}

func locate(paths []string) *targets {
	t := &targets{steps: set{}, folders: set{}, watched: set{}, places: map[string]place{}}
	for _, path := range paths {
		end := t.resolve(filepath.Clean(path), 0)
		t.watched[filepath.Dir(end.name)] = true
		if end.folder {
			t.folders[end.name] = true
			t.watched[end.name] = true
		}
	}
	return t
}

// resolve is filepath.EvalSymlinks that notes each step, and also takes a path that does not exist.
func (t *targets) resolve(path string, links int) place {
	if known, ok := t.places[path]; ok {
		return known
	}
	if filepath.Dir(path) == path {
		return place{name: path, folder: true}
	}
	end := t.resolve(filepath.Dir(path), links)
	if end.folder {
		end = t.step(filepath.Join(end.name, filepath.Base(path)), links)
	}
	t.places[path] = end
	return end
}

func (t *targets) step(name string, links int) place {
	t.steps[name] = true
	info, err := os.Lstat(name)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return place{name: name, folder: err == nil && info.IsDir()}
	}
	t.watched[filepath.Dir(name)] = true
	target, err := os.Readlink(name)
	if err != nil || links == maxLinks {
		return place{name: name}
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(name), target)
	}
	return t.resolve(filepath.Clean(target), links+1)
}
