package sitetest

import (
	"io/fs"
	"path"

	"github.com/atoll/atoll/mirror"
)

// Submodule is the name of a file that makes its folder a Git submodule, in [Case.Remote].
const Submodule = "SUBMODULE"

// withSubmodules behaves as a fetched repository does: a submodule is a folder, in which each read fails.
type withSubmodules struct{ files fs.FS }

func (w withSubmodules) check(folder string) error {
	if !fs.ValidPath(folder) || folder == "." {
		return nil
	}
	if _, err := fs.Stat(w.files, path.Join(folder, Submodule)); err == nil {
		return mirror.ErrSubmodule
	}
	return w.check(path.Dir(folder))
}

func (w withSubmodules) Open(name string) (fs.File, error) {
	if err := w.check(path.Dir(name)); err != nil {
		return nil, err
	}
	return w.files.Open(name)
}

func (w withSubmodules) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := w.check(name); err != nil {
		return nil, err
	}
	return fs.ReadDir(w.files, name)
}
