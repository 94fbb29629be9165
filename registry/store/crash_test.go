package store_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/atoll/atoll/registry/store"
)

// crashes opens the data folder dir and runs work on it. It returns a copy of that folder for each
// state in which a kill could have left it. work must not write several files at once.
func crashes(t *testing.T, dir string, work func(*store.Store)) (copies []string) {
	t.Helper()
	var mu sync.Mutex
	var states []map[string]string
	snapshot := func(_ string, writes bool) {
		if !writes {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		state := filesIn(t, dir)
		if len(states) == 0 || !maps.Equal(state, states[len(states)-1]) {
			states = append(states, state)
		}
	}
	s, err := store.OpenWatched(t.Context(), dir, snapshot)
	must(t, err)
	work(s)
	must(t, s.Close())
	snapshot("", true)
	for _, state := range states {
		folder := t.TempDir()
		for name, content := range state {
			file := filepath.Join(folder, name)
			must(t, os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(content), 0o666))
		}
		copies = append(copies, folder)
	}
	return copies
}

// filesIn returns the content of each file under dir.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return files
}
