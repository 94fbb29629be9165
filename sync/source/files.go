package source

import (
	"maps"
	"slices"

	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Files is what a reading has seen of the files on this machine.
type Files struct {
	folders []*tree.Folder
	// starts has where each source's path led. Tools such as git-sync publish a commit by moving a symbolic link.
	starts map[string]string
}

// Files returns the files on this machine that a finished reading has looked at.
func (r *Reading) Files() Files { return r.files }

// Looked returns the absolute paths that were asked for, be they there or not.
func (f Files) Looked() []string {
	paths := slices.Collect(maps.Keys(f.starts))
	for _, folder := range f.folders {
		paths = append(paths, folder.Looked()...)
	}
	return paths
}

// Changed reports whether another reading could give another result.
func (f Files) Changed() bool {
	for path, led := range f.starts {
		if realPath(path) != led {
			return true
		}
	}
	return slices.ContainsFunc(f.folders, (*tree.Folder).Changed)
}

// Sizes returns the size of each file that was read, by its absolute path.
func (f Files) Sizes() map[string]int64 {
	sizes := map[string]int64{}
	for _, folder := range f.folders {
		maps.Copy(sizes, folder.Sizes())
	}
	return sizes
}
