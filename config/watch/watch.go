// Package watch waits for files to change.
//
// Where the system has no more watches to give, as under Linux's fs.inotify.max_user_watches and
// max_user_instances, it looks at the files every 30 seconds instead.
package watch

import (
	"context"
	"time"
)

const (
	// settleTime is how long files must rest before they are read, since a save is often several writes.
	settleTime = 200 * time.Millisecond
	// entryTime is how long a folder's unlisted entries can put a reading off.
	entryTime = 2 * time.Second
	// pollTime is the pause between readings where events are missing, never end, or meant nothing before.
	pollTime = 30 * time.Second
)

// Until returns nil as soon as changed reports true, or ctx's error. It asks once at the start, and then
// after each change to one of the paths, always when they have rested for a moment.
//
// The paths are absolute, may lead through symlinks, and need not exist. A folder stands for itself
// and its own entries: list a subfolder too if its content counts. Where the system cannot watch them
// all, changed is asked every 30 seconds.
func Until(ctx context.Context, paths []string, changed func() bool) error {
	unrelated := set{}
	for first := true; ; first = false {
		// A change may have replaced a folder or a link, so each round sets its watches anew.
		n := notify(paths)
		done, err := round(ctx, n, unrelated, first, changed)
		n.close()
		if done || err != nil {
			return err
		}
	}
}

// round asks changed, and if that says no, waits for a reason to ask again.
func round(ctx context.Context, n *notifier, unrelated set, first bool, changed func() bool) (done bool, err error) {
	if first {
		start := newPending(unrelated)
		start.listedChanged(time.Now())
		if err := n.wait(ctx, start); err != nil {
			return false, err
		}
		if start.events > 0 {
			return false, nil // the watches may be out of date
		}
	}
	if changed() {
		return true, nil
	}
	return false, n.wait(ctx, newPending(unrelated))
}

type set map[string]bool
