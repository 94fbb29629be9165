package config

import (
	"context"
	"os"
	"slices"

	"github.com/atoll/atoll/config/watch"
)

// Watch calls changed whenever current's file, or one that it names, comes to say
// something new: with the new configuration, or with what is wrong with it. It
// returns when ctx ends.
func Watch(ctx context.Context, current *Config, changed func(*Config, error)) {
	w := watcher{file: current.File, last: current.revision.String(), changed: changed}
	w.reload() // the files may have changed since they were loaded
	for ctx.Err() == nil {
		_ = watch.Until(ctx, w.files, w.reload) // its only error is ctx's
	}
}

type watcher struct {
	file    string
	changed func(*Config, error)

	files []string
	read  string // the revision or error last read
	last  string // the revision or error last reported
}

// reload reads the files, and reports news that two readings in a row agree on: one
// alone may have met a save half done. It returns true if they should be read once
// more, for that or because they name other files than are watched.
func (w *watcher) reload() bool {
	l := newLoader()
	cfg, err := l.load(w.file)
	if info, statErr := os.Stat(w.file); statErr == nil && info.Size() == 0 && w.last != l.cfg.revision.String() {
		// A save that was cut short must not turn the running settings into the defaults.
		cfg = nil
		err = Position{File: w.file}.errorf("the file is empty; restore it, or restart Atoll to use the defaults")
	}
	again := !slices.Equal(w.files, l.files)
	w.files = l.files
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
