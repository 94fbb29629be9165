package config

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settleTime is how long the files must rest before they are read, and again before
// the reading counts, since a save is often several writes.
const settleTime = 200 * time.Millisecond

// Watch calls changed whenever current's file, or one that it names, comes to say
// something new: with the new configuration, or with what is wrong with it. It
// returns when ctx ends.
func Watch(ctx context.Context, current *Config, changed func(*Config, error)) error {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching %s: %w; raise fs.inotify.max_user_instances, or restart Atoll after each edit", current.File, err)
	}
	defer notifier.Close()

	w := watcher{notifier: notifier, file: current.File, last: current.revision.String(), changed: changed}
	settle := time.NewTimer(0) // the files may have changed since they were loaded
	defer settle.Stop()
	for pending := true; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-settle.C:
			if pending = w.reload(); pending {
				settle.Reset(settleTime)
			}
		case event := <-notifier.Events:
			// Any new or renamed neighbour may be a swapped symlink, but only our own
			// files put the reading off, so that a busy folder cannot starve it.
			moved := event.Has(fsnotify.Create | fsnotify.Rename | fsnotify.Remove)
			if slices.Contains(w.files, event.Name) || moved && !pending {
				pending = true
				settle.Reset(settleTime)
			}
		case <-notifier.Errors: // events were lost
			pending = true
			settle.Reset(settleTime)
		}
	}
}

type watcher struct {
	notifier *fsnotify.Watcher
	file     string
	changed  func(*Config, error)

	files []string
	read  string // the revision or error last read
	last  string // the revision or error last reported
}

// reload reads the files, and reports news that two readings in a row agree on: one
// alone may have met a save half done. It returns true if they should be read once
// more, for that or because one may have changed before its folder was watched.
func (w *watcher) reload() bool {
	l := newLoader()
	cfg, err := l.load(w.file)
	if info, statErr := os.Stat(w.file); statErr == nil && info.Size() == 0 && w.last != l.cfg.revision.String() {
		// A save that was cut short must not turn the running settings into the defaults.
		cfg, err = nil, Position{File: w.file}.errorf("the file is empty; restore it, or restart Atoll to use the defaults")
	}
	again := w.follow(l.files)
	state := l.cfg.revision.String()
	if err != nil {
		state = err.Error()
	}
	if state != w.read {
		w.read = state
		return true
	}
	if state != w.last {
		w.last = state
		w.changed(cfg, err)
	}
	return again
}

// follow watches the folders of files, and reports whether any is new. Folders are
// watched because editors and Kubernetes replace a file instead of writing to it.
func (w *watcher) follow(files []string) (added bool) {
	w.files = slices.Clone(files)
	for _, file := range files {
		if target, err := filepath.EvalSymlinks(file); err == nil && target != file {
			w.files = append(w.files, target)
		}
	}
	var dirs []string
	for _, file := range w.files {
		dir := existingAncestor(file)
		dirs = append(dirs, dir)
		if info, err := os.Lstat(dir); err == nil && info.Mode()&os.ModeSymlink != 0 {
			dirs = append(dirs, filepath.Dir(dir))
		}
	}
	slices.Sort(dirs)
	watched := w.notifier.WatchList()
	for _, dir := range watched {
		if !slices.Contains(dirs, dir) {
			_ = w.notifier.Remove(dir) // it may be gone already
		}
	}
	for _, dir := range slices.Compact(dirs) {
		if !slices.Contains(watched, dir) && w.notifier.Add(dir) == nil {
			added = added || slices.Contains(w.notifier.WatchList(), dir)
		}
	}
	return added
}

func existingAncestor(path string) string {
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); err != nil && dir != path {
		return existingAncestor(dir)
	}
	return dir
}
