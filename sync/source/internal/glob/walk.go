package glob

import (
	"errors"
	"io/fs"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Report is told of a folder that cannot be read. [site.Scope.Unresolved] is one.
type Report func(folder site.Origin, err error)

// unreadable reports a folder, and returns only an error after which nothing can be read.
func (report Report) unreadable(folder tree.Path, err error) error {
	if errors.Is(err, tree.ErrLimit) {
		return err
	}
	report(site.At(folder, 0), err)
	return nil
}

// Walk returns the files in dir, and in the folders under it that enter allows. It follows no symbolic link to a folder.
// Its error is for dir itself, or for a limit.
func Walk(dir tree.Path, enter func(tree.Path) bool, report Report) (files []tree.Path, err error) {
	err = fs.WalkDir(dir.Tree, dir.Name, func(name string, entry fs.DirEntry, err error) error {
		found := tree.Path{Tree: dir.Tree, Name: name}
		switch {
		case err != nil && found == dir:
			return err
		case err != nil:
			return report.unreadable(found, err)
		case !entry.IsDir():
			if entry.Type().IsRegular() || !found.IsDir() {
				files = append(files, found)
			}
		case found != dir && (entry.Name() == ".git" || !enter(found)):
			return fs.SkipDir
		}
		return nil
	})
	return files, err
}

// AnyFolder has [Walk] enter all.
func AnyFolder(tree.Path) bool { return true }

// walkFrom is Walk for the folder that a pattern starts in, which need not be there.
func walkFrom(dir tree.Path, enter func(tree.Path) bool, report Report) ([]tree.Path, error) {
	files, err := Walk(dir, enter, report)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, mirror.ErrSubmodule):
		return nil, report.unreadable(dir, err)
	}
	return files, err
}
