package source

import (
	"os"
	"path/filepath"
)

// realPath follows the symbolic links in an absolute path, as far as it exists.
func realPath(path string) string {
	if path == "" || path == filepath.Dir(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// relative returns the name of path in a folder that holds it.
func relative(folder, path string) string {
	name, _ := filepath.Rel(folder, path) // both are absolute
	return filepath.ToSlash(name)
}

func holds(folder, path string) bool { return filepath.IsLocal(relative(folder, path)) }

// existing returns the nearest folder at or above path.
func existing(path string) string {
	for !isFolder(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}
