package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

const (
	formatFile     = "/atoll/format.json"
	firstFormat    = `{"format":1}`
	migratedFormat = `{"format":2,"content":{}}`
)

var shopChart = storetest.Chart("shop", "1.0.0")

// formatOneFolder returns a closed store whose own files are as release 0.1.0 left them after an import.
func formatOneFolder(t *testing.T) *storetest.Store {
	s := storetest.OpenFolder(t, t.TempDir())
	lay := func(repo, tag string, a upstream.Artifact, chart string) {
		d := s.Put(repo, tag, a, store.Pushed)
		s.Spoil(storetest.RecordPath(repo, d), fmt.Sprintf(`{"format":1,"content":{"origin":"imported"%s}}`, chart))
		s.Spoil(storetest.ImportPath(repo, tag), fmt.Sprintf(`{"format":1,"content":{"repo":%q,"tag":%q,"digest":%q}}`, repo, tag, d))
	}
	app := storetest.Image("app")
	lay("a.example/app", "1", app, "")
	lay("a.example/app", "2", storetest.Image("listed"), "")
	lay("a.example/app", app.ReferrersTag()+".sig", storetest.Image("signature"), "")
	lay("mine", "1", storetest.Image("mine"), "")
	lay("charts.example/db", "2.0.0_b", storetest.Chart("db", "2.0.0+b"), `,"chart":{"repository":"https://charts.example"}`)
	lay("charts.example/shop", "1.0.0", shopChart, fmt.Sprintf(`,"chart":{"repository":"https://charts.example",
		"dependencies":[{"repository":"https://charts.example","name":"db","version":"2.0.0+b","stored":"charts.example/db"}],
		"images":[{"image":"a.example/app:1","kind":"pod","digest":%q},{"image":"atoll.corp:5000/mine:1","kind":"pod","digest":%q}]}`, app.Digest(), digestOf("mine")))
	s.Spoil(formatFile, firstFormat)
	must(t, s.Close())
	return s
}

func expectMigrated(t *testing.T, s *storetest.Store) {
	t.Helper()
	notes, err := s.Imports.List(t.Context())
	must(t, err)
	var roots []string
	for _, note := range notes {
		if note.Root {
			roots = append(roots, note.Repo+":"+note.Tag)
		}
	}
	expectEqual(t, "the count of notes", len(notes), 6)
	expectEqual(t, "the roots", roots, []string{"a.example/app:2", "charts.example/shop:1.0.0"})
	expectImages(t, "the chart's images", s.ContentsOf("charts.example/shop").Charts[0].Record.Needs().Images, images{
		{Image: "a.example/app:1", Kind: "pod", Digest: digestOf("app")},
		{Image: "atoll.corp:5000/mine:1", Kind: "pod", Digest: digestOf("mine"), Local: true},
	})
	expectEqual(t, "the format", s.ReadFile(formatFile), migratedFormat)
}

func TestMigrationDerivesRootsAndPushedImages(t *testing.T) {
	t.Parallel()
	s := storetest.OpenFolder(t, formatOneFolder(t).Dir)
	expectMigrated(t, s)
	s.ExpectSound()
}

func TestMigrationSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	old := formatOneFolder(t)
	record := storetest.RecordPath("charts.example/shop", shopChart.Digest())
	oldRecord := old.ReadFile(record)
	folders := crashes(t, old.Dir, func(*store.Store) {})
	const writes = 5 // the format twice, a record and two roots
	if len(folders) <= writes {
		t.Fatalf("only %d states were seen", len(folders))
	}
	for step, dir := range folders {
		format, formatErr := os.ReadFile(filepath.Join(dir, formatFile))
		content, err := os.ReadFile(filepath.Join(dir, record))
		must(t, formatErr, err)
		if string(format) == firstFormat && string(content) != oldRecord {
			t.Errorf("after step %d an older release would meet a newer record", step)
		}
		expectMigrated(t, storetest.OpenFolder(t, dir))
	}
}

func TestMigrationRunsOnlyOnce(t *testing.T) {
	t.Parallel()
	s := storetest.OpenFolder(t, formatOneFolder(t).Dir)
	commit(t, s, imported(s, "only for a chart", nil))
	must(t, s.Close())

	notes, err := storetest.OpenFolder(t, s.Dir).Imports.List(t.Context())
	must(t, err)
	for _, note := range notes {
		if note.Repo == "app" && note.Root {
			t.Error("a root was derived for a name of this format")
		}
	}
}

func TestMigrationDerivesTheOtherRootsBesideADamagedNote(t *testing.T) {
	t.Parallel()
	old := formatOneFolder(t)
	note := storetest.ImportPath("mine", "1")
	sound := old.ReadFile(note)
	old.Spoil(note, "{")

	s := storetest.OpenFolder(t, old.Dir)
	if _, err := s.Imports.List(t.Context()); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("listing the imports gives %v", err)
	}
	s.Spoil(note, sound)
	must(t, s.Close())
	expectMigrated(t, storetest.OpenFolder(t, old.Dir))
}

func TestAFolderInANewerFormatIsNotOpened(t *testing.T) {
	t.Parallel()
	s := formatOneFolder(t)
	s.Spoil(formatFile, `{"format":3}`)
	if _, err := store.Open(t.Context(), &config.Config{Data: s.Dir}); !errors.Is(err, store.ErrNewer) {
		t.Errorf("opening it gives %v", err)
	}
	expectEqual(t, "the format", s.ReadFile(formatFile), `{"format":3}`)
}
