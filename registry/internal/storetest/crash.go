package storetest

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/atoll/atoll/registry/internal/disk"
)

// Crashes runs work on the data folder dir, and returns a copy of that folder for each state
// in which a kill could have left it. work must not write several files at once.
func Crashes(t *testing.T, dir string, work func(context.Context)) (copies []string) {
	t.Helper()
	watcher := &watcher{Context: t.Context(), t: t, dir: dir}
	work(disk.WithWatcher(watcher, watcher.look))
	watcher.look()
	for _, state := range watcher.states {
		folder := t.TempDir()
		for name, content := range state {
			file := filepath.Join(folder, name)
			Must(t, os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(content), 0o666))
		}
		copies = append(copies, folder)
	}
	return copies
}

// watcher gets before each call of the stock driver, as that asks its context for a value.
type watcher struct {
	context.Context
	t   *testing.T
	dir string

	mu     sync.Mutex
	states []map[string]string
}

func (w *watcher) Value(key any) any {
	w.look()
	return w.Context.Value(key)
}

func (w *watcher) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := map[string]string{}
	folder := os.DirFS(w.dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		state[name] = string(content)
		return err
	})
	if err != nil {
		w.t.Error(err)
	}
	if len(w.states) == 0 || !maps.Equal(state, w.states[len(w.states)-1]) {
		w.states = append(w.states, state)
	}
}
