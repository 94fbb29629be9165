package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// watchImages watches a config, and returns a function that expects its next report:
// the first image's path, or a part of the error.
func watchImages(t *testing.T, path string) (expect func(want string)) {
	t.Helper()
	cfg, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	reports := make(chan string, 16)
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		Watch(ctx, cfg, func(cfg *Config, err error) {
			if err != nil {
				reports <- err.Error()
			} else {
				reports <- cfg.Images[0].Ref.Path
			}
		})
	})
	t.Cleanup(func() { cancel(); watching.Wait() })
	return func(want string) {
		t.Helper()
		select {
		case got := <-reports:
			if !strings.Contains(got, want) {
				t.Fatalf("the report is %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no report of %q", want)
		}
	}
}

func TestWatchSeesEveryWayOfSaving(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := saveFiles(t, dir, "atoll.yaml", "images: [first]")
	expect := watchImages(t, path)

	saveFiles(t, dir, "atoll.yaml", "images: [in-place]")
	expect("in-place")

	if err := errors.Join(os.Rename(path, path+"~"), os.Rename(saveFiles(t, dir, "new", "images: [renamed]"), path)); err != nil {
		t.Fatal(err)
	}
	expect("renamed")

	saveFiles(t, dir, "atoll.yaml", "images: [renamed]", "neighbour", "is no news")
	saveFiles(t, dir, "atoll.yaml", "")
	expect("the file is empty")

	saveFiles(t, dir, "atoll.yaml", "images: [{list: not/yet/there}]")
	expect("does not exist")
	saveFiles(t, dir, "not/yet/there", "listed")
	expect("listed")
	saveFiles(t, dir, "not/yet/there", "relisted")
	expect("relisted")

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("atoll.yaml: the file does not exist")
}

func TestWatchReportsNoSaveThatIsHalfDone(t *testing.T) {
	t.Parallel()
	const saved = "images: [second]\nschedule: 5m\n"
	for _, written := range []string{"", "images: [sec", "images: [second]\n"} {
		dir := t.TempDir()
		var reports []string
		w := watcher{file: saveFiles(t, dir, "atoll.yaml", written)}
		w.changed = func(cfg *Config, err error) {
			if err != nil {
				reports = append(reports, err.Error())
				return
			}
			reports = append(reports, cfg.revision.String())
		}

		w.reload()
		want, err := Load(saveFiles(t, dir, "atoll.yaml", saved))
		if err != nil {
			t.Fatal(err)
		}
		for again := true; again; {
			again = w.reload()
		}
		if !slices.Equal(reports, []string{want.revision.String()}) {
			t.Errorf("after a reading that met %q, the reports are %q; want only the saved config", written, reports)
		}
	}
}

func TestWatchFollowsAConfigMapsSwaps(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	swap := func(image string) {
		t.Helper()
		old, _ := os.Readlink(dir + "/..data")
		saveFiles(t, dir, ".."+image+"/atoll.yaml", "images: ["+image+"]")
		err := errors.Join(os.Symlink(".."+image, dir+"/..data_tmp"), os.Rename(dir+"/..data_tmp", dir+"/..data"))
		if old != "" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, old)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	swap("first")
	if err := os.Symlink("..data/atoll.yaml", dir+"/atoll.yaml"); err != nil {
		t.Fatal(err)
	}
	expect := watchImages(t, dir+"/atoll.yaml")
	for _, image := range []string{"second", "third"} {
		swap(image)
		expect(image)
	}
}
