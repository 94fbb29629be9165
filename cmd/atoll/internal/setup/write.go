package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/atoll/atoll/config"
)

// Change is what [Result.Write] did to one file.
type Change struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	Backup string `json:"backup,omitempty"` // holds the file as it was
}

// Action is a kind of change.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Removed   Action = "removed"
	Unchanged Action = "unchanged"
)

// edit is a change that is yet to be made.
type edit struct {
	Change
	before, after []byte
	info          fs.FileInfo // nil for a new file

	// theirs means that the file holds something that Atoll did not write.
	theirs bool
}

// Write puts the files and the patches into r.Dir, and takes out what an earlier Write for this target put
// there and is no longer needed. If one file cannot be merged, none is changed. It may add
// to r.Warnings and r.Patches.
func (r *Result) Write() ([]Change, error) {
	last, err := readRecord(r.Dir, r.name())
	if err != nil {
		return nil, err
	}
	files := slices.Clone(r.Files)
	if r.adaptToDir != nil {
		files = r.adaptToDir(last)
	}
	for _, patch := range r.Patches {
		files = append(files, patch.File)
	}
	var edits []edit
	for _, file := range last.withRetired(files) {
		e, err := planEdit(filepath.Join(r.Dir, filepath.FromSlash(file.Path)), file, last.Files[file.Path])
		if err != nil {
			return nil, err
		}
		edits = append(edits, e)
	}
	changes := []Change{}
	for _, e := range edits {
		if err := e.apply(); err != nil {
			return nil, explain(err)
		}
		if e.info != nil || e.Action != Unchanged {
			changes = append(changes, e.Change)
		}
	}
	if r.review != nil {
		r.Warnings = append(r.Warnings, r.review()...)
	}
	return changes, explain(last.replace(files))
}

func explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run this as the folder's owner, and give it Atoll's URL in place of the config", err)
	}
	return err
}

// planEdit works out what becomes of a file. One with no content is no longer needed.
func planEdit(path string, file File, last string) (edit, error) {
	e := edit{Change: Change{Path: path, Action: Unchanged}}
	existing := file.implied
	text, err := config.ReadText(path)
	if err == nil {
		existing = string(text)
		e.before, err = os.ReadFile(path)
		if err == nil {
			e.info, err = os.Stat(path)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return e, explain(err)
	}

	merged := file.Content
	e.theirs = existing != last && existing != "" || file.handedOver != ""
	if e.theirs {
		merged, err = file.mergeInto(existing, last)
		if err != nil {
			return e, fmt.Errorf("%s: %w; correct it or move it away, or leave out --dir and copy the settings in. No file was changed", path, err)
		}
	}
	if bytes.ContainsRune(e.before, '\r') && e.theirs && !strings.HasSuffix(path, ".sh") {
		merged = strings.ReplaceAll(merged, "\n", "\r\n")
	}
	e.after = []byte(merged)
	switch {
	case bytes.Equal(e.before, e.after) && e.info != nil || merged == "" && e.info == nil:
	case e.info == nil:
		e.Action = Created
	case merged == "":
		e.Action = Removed
	default:
		e.Action = Updated
	}
	return e, nil
}

func (e *edit) apply() error {
	if e.Action == Unchanged {
		return nil
	}
	if e.theirs && e.info != nil {
		if err := e.backUp(); err != nil {
			return err
		}
	}
	if e.Action != Removed {
		return writeFile(e.Path, e.after, e.info)
	}
	if err := os.Remove(e.Path); err != nil {
		return err
	}
	// For containerd, an empty folder hides _default.
	_ = syscall.Rmdir(filepath.Dir(e.Path)) // it stays if it holds anything
	return nil
}

// backUp never replaces an earlier backup. No client reads a file of such a name.
func (e *edit) backUp() error {
	for n := 1; ; n++ {
		e.Backup = fmt.Sprintf("%s.%d.bak", e.Path, n)
		held, err := os.ReadFile(e.Backup)
		if errors.Is(err, fs.ErrNotExist) {
			return writeFile(e.Backup, e.before, e.info)
		} else if err != nil || bytes.Equal(held, e.before) {
			return err
		}
	}
}

// writeFile replaces a file at once, through any link to it, with the mode and owner of like.
func writeFile(path string, content []byte, like fs.FileInfo) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := renameio.WithPermissions(0o644)
	if like != nil {
		mode = renameio.WithStaticPermissions(like.Mode().Perm())
	}
	file, err := renameio.NewPendingFile(path, mode, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // only after another error
	if like != nil {
		owner := like.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
	}
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
