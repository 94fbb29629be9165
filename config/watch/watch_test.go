package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func save(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// expectSeen watches paths, takes each step once the one before has led to a reading, and wants
// file to be read as "new" before polling could have found that.
func expectSeen(t *testing.T, paths []string, file string, steps ...func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), pollTime-time.Second)
	defer cancel()
	must(t, Until(ctx, paths, func() bool {
		text, _ := os.ReadFile(file)
		if len(steps) > 0 {
			must(t, steps[0]())
			steps = steps[1:]
		}
		return string(text) == "new"
	}))
}

func TestAChangeFromBeforeTheWatchIsSeen(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "a")
	must(t, save(file, "new"))
	expectSeen(t, []string{file}, file)
}

func TestANewEntryOfAFolderIsSeen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expectSeen(t, []string{dir}, dir+"/a", func() error { return save(dir+"/a", "new") })
}

func TestAPathIsFollowedAsItsFoldersAppear(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := dir + "/a/b/c"
	expectSeen(t, []string{file}, file,
		func() error { return os.MkdirAll(dir+"/a/b", 0o755) },
		func() error { return save(file, "new") })
}

func TestAFolderIsStillWatchedAfterItWasReplaced(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := dir + "/site/a"
	must(t, save(file, "old"), save(dir+"/next/a", "old"))
	expectSeen(t, []string{dir + "/site", file}, file,
		func() error {
			return errors.Join(os.Rename(dir+"/site", dir+"/last"), os.Rename(dir+"/next", dir+"/site"))
		},
		func() error { return save(file, "new") })
}

func TestALinkOnTheWayIsFollowedWhenItIsSwapped(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := dir + "/current/deep/a"
	must(t, save(dir+"/one/deep/a", "old"), save(dir+"/two/deep/a", "old"), os.Symlink("one", dir+"/current"), os.Symlink("loop", dir+"/loop"))
	expectSeen(t, []string{file, dir + "/loop/a"}, file,
		func() error {
			return errors.Join(os.Symlink("two", dir+"/next"), os.Rename(dir+"/next", dir+"/current"))
		},
		func() error { return save(dir+"/two/deep/a", "new") })
}

func TestABusyFileDoesNotHideAChange(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var stop atomic.Bool
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop.Store(true)
	writing.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); !stop.Load(); <-tick {
			_ = save(dir+"/log", "more")
		}
	})
	expectSeen(t, []string{dir, dir + "/a"}, dir+"/a", func() error { return save(dir+"/a", "new") })
}

// readings returns when, in a virtual minute and a bit, readings are due for the folder /site and its file a.
// An event comes each 100 ms, for as long as event gives one.
func readings(t *testing.T, partial bool, event func(i int) fsnotify.Event) (times []time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 65*time.Second)
		defer cancel()
		events := make(chan fsnotify.Event, 1)
		go func() {
			for i := 0; ctx.Err() == nil && event(i).Name != ""; i++ {
				events <- event(i)
				time.Sleep(100 * time.Millisecond)
			}
		}()
		n := &notifier{targets: &targets{steps: set{"/site/a": true}, folders: set{"/site": true}}, events: events, partial: partial}
		start := time.Now()
		for unrelated := (set{}); n.wait(ctx, newPending(unrelated)) == nil; {
			times = append(times, time.Since(start).Truncate(time.Second))
		}
		for len(events) > 0 {
			<-events
		}
		time.Sleep(time.Second) // lets the sender end
	})
	return times
}

func TestReadingsAreFewWhateverTheEvents(t *testing.T) {
	writes := func(name string, n int) func(int) fsnotify.Event {
		return func(i int) fsnotify.Event {
			if i >= n {
				return fsnotify.Event{}
			}
			return fsnotify.Event{Name: name, Op: fsnotify.Write}
		}
	}
	temporary := func(i int) fsnotify.Event {
		return fsnotify.Event{Name: fmt.Sprint("/site/tmp", i/2), Op: []fsnotify.Op{fsnotify.Create, fsnotify.Remove}[i%2]}
	}
	for name, c := range map[string]struct {
		partial bool
		event   func(int) fsnotify.Event
		want    string
	}{
		"a long save is read when it rests":     {event: writes("/site/a", 50), want: "[5s]"},
		"a save that never ends is polled":      {event: writes("/site/a", 1000), want: "[30s 1m0s]"},
		"a busy entry is read, and then polled": {event: writes("/site/log", 1000), want: "[2s 32s 1m2s]"},
		"a busy neighbour is not read":          {event: writes("/log", 1000), want: "[]"},
		"temporary files are not read":          {event: temporary, want: "[]"},
		"with no watches all is polled":         {partial: true, event: writes("", 0), want: "[30s 1m0s]"},
	} {
		if got := fmt.Sprint(readings(t, c.partial, c.event)); got != c.want {
			t.Errorf("%s: the readings are at %s, want %s", name, got, c.want)
		}
	}
}
