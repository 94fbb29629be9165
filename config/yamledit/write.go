package yamledit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Edit is the new content of one file.
type Edit struct {
	Path    string // relative to a folder, with slashes
	Content []byte
}

// staged is an edit whose content is on the disk, beside its file.
type staged struct {
	target, temporary string
	old               []byte
}

// Write writes all the edits of the files in dir, or none. Each file keeps its mode, and is
// replaced atomically. It writes to the target of a symbolic link, and leaves the link.
func Write(dir string, edits []Edit) error {
	var all []staged
	for _, e := range edits {
		s, err := stage(filepath.Join(dir, filepath.FromSlash(e.Path)), e.Content)
		all = append(all, s)
		if err != nil {
			discard(all)
			return fmt.Errorf("no file is changed, since %s cannot be written: %w", e.Path, err)
		}
	}
	for i, s := range all {
		if err := os.Rename(s.temporary, s.target); err != nil {
			discard(all[i:])
			return errors.Join(fmt.Errorf("%s cannot be replaced, so the others are put back: %w", edits[i].Path, err), restore(all[:i]))
		}
	}
	return nil
}

func stage(name string, content []byte) (s staged, err error) {
	s.target, err = filepath.EvalSymlinks(name)
	if err != nil {
		return s, err
	}
	s.old, err = os.ReadFile(s.target)
	if err != nil {
		return s, err
	}
	file, err := renameio.NewPendingFile(s.target, renameio.WithTempDir(filepath.Dir(s.target)), renameio.WithExistingPermissions())
	if err != nil {
		return s, err
	}
	s.temporary = file.Name()
	_, err = file.Write(content)
	return s, errors.Join(err, file.Sync(), file.Close())
}

func discard(all []staged) {
	for _, s := range all {
		_ = os.Remove(s.temporary) // the error that led here says more
	}
}

func restore(all []staged) (err error) {
	for _, s := range all {
		// WriteFile takes the mode from the file that it replaces.
		err = errors.Join(err, renameio.WriteFile(s.target, s.old, 0o644, renameio.WithTempDir(filepath.Dir(s.target))))
	}
	return err
}
