package harness

import (
	"os"
	"path/filepath"
)

// renderCache is the folder in which each render that succeeds writes a file.
func (a *Atoll) renderCache() string { return filepath.Join(a.Data(), "atoll", "cache", "images") }

// ForgetRenders makes the next command render every chart.
func (a *Atoll) ForgetRenders() {
	a.t.Helper()
	if err := os.RemoveAll(a.renderCache()); err != nil {
		a.t.Fatal(err)
	}
}

// Renders returns how many releases are rendered during work. One that is rendered again gets a new file of the same name.
func (a *Atoll) Renders(work func()) (count int) {
	a.t.Helper()
	before := a.SavedRenders()
	work()
	for name, file := range a.SavedRenders() {
		if !os.SameFile(file, before[name]) {
			count++
		}
	}
	return count
}

// SavedRenders returns the files of the cached renders, by name.
func (a *Atoll) SavedRenders() map[string]os.FileInfo {
	a.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(a.renderCache(), "*.gz")) // a pattern that fails matches nothing
	files := map[string]os.FileInfo{}
	for _, path := range paths {
		file, err := os.Stat(path)
		if err != nil {
			a.t.Fatal(err)
		}
		files[file.Name()] = file
	}
	return files
}
