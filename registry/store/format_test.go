package store

import (
	"errors"
	"testing"
	"time"
)

func TestAFileInANewerFormatIsNeitherUsedNorReplaced(t *testing.T) {
	const newer = `{"format": 2, "content": "of another shape"}`
	s, ctx := open(t), t.Context()
	d := put(t, s, "app", "1", image("a"), Synced)
	note := Import{Repo: "app", Tag: "1", Digest: d}
	files := []string{recordPath("app", d), note.path(), statePath("notes")}
	for _, file := range files {
		spoil(t, s, file, newer)
	}
	s.forgetAll()

	errs := map[string]error{
		"noting an import":  s.NoteImport(ctx, note),
		"loading state":     s.LoadState(ctx, "notes", new(string)),
		"saving state":      s.SaveState(ctx, "notes", "older"),
		"changing a record": s.UpdateChartRecord(ctx, "app", d, func(c *ChartRecord) { c.StandInFrom = "older" }),
	}
	_, errs["listing imports"] = s.Imports(ctx)
	_, errs["repairing"] = s.Repair(ctx, noSource{}, nil)
	_, errs["collecting"] = s.Collect(ctx, Policy{Before: time.Now()}, false)
	for work, err := range errs {
		if !errors.Is(err, errNewer) {
			t.Errorf("%s gives %v", work, err)
		}
	}
	for _, file := range files {
		if content, err := s.driver.GetContent(ctx, file); err != nil || string(content) != newer {
			t.Errorf("%s holds %s (%v)", file, content, err)
		}
	}
}
