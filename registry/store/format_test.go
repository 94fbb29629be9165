package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

func TestAFileInANewerFormatIsNeitherUsedNorReplaced(t *testing.T) {
	const newer = `{"format": 3, "content": "of another shape"}`
	s, ctx := storetest.Open(t), t.Context()
	d := s.Put("app", "1", storetest.Image("a"), store.Synced)
	m := s.Stage(storetest.Image("a"))
	other := s.Stage(storetest.Image("b"))
	files := []string{storetest.RecordPath("app", d), storetest.ImportPath("app", "1"), "/atoll/state/notes.json"}
	for _, file := range files {
		s.Spoil(file, newer)
	}
	s.ForgetAll()

	errs := map[string]error{
		"loading state": s.State.Load(ctx, "notes", new(string)),
		"saving state":  s.State.Save(ctx, "notes", "older"),
	}
	_, errs["noting an import"] = s.Commit(ctx, store.Publication{Repo: "app", Manifest: other, Origin: store.Imported, Tags: []store.Tag{{Name: "1"}}, Import: &store.Import{}})
	_, errs["changing a record"] = s.Commit(ctx, store.Publication{Repo: "app", Manifest: m, Chart: &store.ChartRecord{Repository: "https://older.example"}})
	_, errs["listing imports"] = s.Imports.List(ctx)
	_, errs["repairing"] = maintain.Repair(ctx, s.Store, storetest.NoSource{}, nil)
	_, errs["collecting"] = maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now()})
	for work, err := range errs {
		if !errors.Is(err, store.ErrNewer) {
			t.Errorf("%s gives %v", work, err)
		}
	}
	for _, file := range files {
		if content := s.ReadFile(file); content != newer {
			t.Errorf("%s holds %s", file, content)
		}
	}
}
