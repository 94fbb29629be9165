package watch

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// notifier has the system's events for some paths.
type notifier struct {
	*targets
	events <-chan fsnotify.Event
	lost   <-chan error
	close  func()

	partial bool // some changes will bring no event
}

// notify watches folders and not files, because editors and Kubernetes replace a file instead of writing to it.
func notify(paths []string) *notifier {
	blind := &notifier{targets: locate(nil), close: func() {}, partial: true}
	// On Windows, adding a watch waits until the events of the earlier ones have been taken.
	watcher, err := fsnotify.NewBufferedWatcher(1024)
	if err != nil {
		return blind
	}
	n := &notifier{targets: locate(paths), events: watcher.Events, lost: watcher.Errors}
	n.close = func() { _ = watcher.Close() }
	for folder := range n.watched {
		err := watcher.Add(folder)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			n.partial = true
		} else if err != nil {
			n.close() // the limit is shared with the user's other programs
			return blind
		}
	}
	if !maps.Equal(n.watched, locate(paths).watched) {
		n.partial = true // a folder or a link came before its parent was watched
	}
	return n
}

// wait adds events to p until a reading is due.
func (n *notifier) wait(ctx context.Context, p *pending) error {
	if n.partial {
		p.pollFrom(time.Now())
	}
	for {
		var due <-chan time.Time
		if at := p.due(); !at.IsZero() {
			due = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-due:
			p.remember()
			return nil
		case event := <-n.events:
			n.note(event, p)
		case <-n.lost:
			p.events++
			p.listedChanged(time.Now())
		}
	}
}

func (n *notifier) note(event fsnotify.Event, p *pending) {
	event.Name = filepath.Clean(event.Name)
	switch {
	case n.steps[event.Name]:
		p.events++
		p.listedChanged(time.Now())
	case n.folders[filepath.Dir(event.Name)]:
		p.entryChanged(event, time.Now())
	}
}
