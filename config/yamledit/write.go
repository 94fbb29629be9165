package yamledit

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Edit is the new content of one file.
type Edit struct {
	Path    string // relative to a folder, with slashes
	Content []byte
}

// Write writes the edits of the files in dir, each atomically and with the file's old mode. It
// writes to the target of a symbolic link, and leaves the link.
func Write(dir string, edits []Edit) error {
	for _, e := range edits {
		target, err := filepath.EvalSymlinks(filepath.Join(dir, filepath.FromSlash(e.Path)))
		if err != nil {
			return err
		}
		// WriteFile takes the mode from the file that it replaces.
		if err := renameio.WriteFile(target, e.Content, 0o644, renameio.WithTempDir(filepath.Dir(target))); err != nil {
			return err
		}
	}
	return nil
}
