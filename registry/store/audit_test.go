package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

const auditHead = "/atoll/audit/head.jsonl"

// story returns the lines of the log, with images by their seeds.
func story(t *testing.T, s *storetest.Store) (lines []string) {
	t.Helper()
	page, err := s.Audit.Read(t.Context(), audit.Query{})
	must(t, err)
	seeds := map[digest.Digest]string{digestOf("a"): "a", digestOf("b"): "b", digestOf("c"): "c"}
	for _, l := range page.Lines {
		text := fmt.Sprintf("%s %s %s>%s", l.Action, l.Name(), seeds[l.Old], seeds[l.New])
		if l.Unconfirmed {
			text += "?"
		}
		lines = append(lines, text)
	}
	return lines
}

func TestEachChangeOfANameHasOneLineAndAllElseHasNone(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	ctx := t.Context()
	commit(t, s, imported(s, "a", nil))
	commit(t, s, imported(s, "b", nil))
	head := s.ReadFile(auditHead)
	commit(t, s, imported(s, "b", nil))
	commit(t, s, imported(s, "a", nil)) // it may be older, so the tag stays
	s.Put("app", "", storetest.Image("a part"), store.Synced)
	expectEqual(t, "the head after commits that change no name", s.ReadFile(auditHead), head)

	pinned := store.Publication{Repo: "app", Manifest: s.Stage(storetest.Image("c")), Origin: store.Synced}
	commit(t, s, pinned)
	commit(t, s, pinned)
	must(t, s.DeleteManifest(ctx, "app", digestOf("c")))
	pinned.Tags = []store.Tag{{Name: "latest", Rule: store.IfFree}}
	commit(t, s, pinned)
	must(t, s.Tag(ctx, "app", "stable", digestOf("b")), s.Untag(ctx, "app", "latest"), s.DeleteManifest(ctx, "app", digestOf("b")))
	expectEqual(t, "the log", story(t, s), []string{
		"import app:latest >a", "import app:latest a>b",
		"sync app >c", "delete app c>", "sync app >c",
		"push app:stable >b", "delete app:latest b>", "delete app:stable b>",
	})
}

func TestAfterAKillAtAnyWriteTheLogHasJustTheChangesThatHappened(t *testing.T) {
	t.Parallel()
	s := storetest.OpenFolder(t, t.TempDir())
	first, second := imported(s, "a", nil), imported(s, "b", nil)
	pinned := store.Publication{Repo: "app", Manifest: s.Stage(storetest.Image("c")), Origin: store.Synced}
	for _, seed := range []string{"a", "b", "c"} {
		s.Put("app", "", storetest.Image(seed), store.Synced) // the harness takes one write at a time
	}
	must(t, s.DeleteManifest(t.Context(), "app", digestOf("c")))
	all := []string{"delete app c>", "import app:latest >a", "import app:latest a>b", "sync app >c", "delete app:latest b>"}
	states := map[string]int{"": 1, digestOf("a").String(): 2, digestOf("b").String(): 3, digestOf("b").String() + "+c": 4, "+c": 5}

	undone := 0
	must(t, s.Close())
	for _, dir := range crashes(t, s.Dir, func(s *store.Store) {
		for _, p := range []store.Publication{first, second, pinned} {
			_, err := s.Commit(t.Context(), p)
			must(t, err)
		}
		must(t, s.Untag(t.Context(), "app", "latest"))
	}) {
		left, err := os.ReadFile(filepath.Join(dir, auditHead))
		must(t, err)
		survivor := storetest.OpenFolder(t, dir)
		tag, _ := survivor.Tags.Resolve(t.Context(), "app", "latest")
		state := tag.String()
		if survivor.Manifests.Served(t.Context(), store.Ref{Repo: "app", Digest: digestOf("c")}) == nil {
			state += "+c"
		}
		want := all[:states[state]]
		if strings.Count(string(left), `"repo"`) > len(want) {
			undone++
		}
		must(t, survivor.Tag(t.Context(), "app", "next", digestOf("a")))
		expectEqual(t, "the log at "+state, story(t, survivor), append(want[:len(want):len(want)], "push app:next >a"))
	}
	if undone < len(all)-1 {
		t.Errorf("only %d kills came between a line and its change", undone)
	}
}

// obstruct puts a file where the store needs a folder, or else a folder where it needs a file.
func obstruct(t *testing.T, s *storetest.Store, path string, folder bool) (undo func()) {
	t.Helper()
	name := filepath.Join(s.Dir, path)
	must(t, os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o777))
	if folder {
		must(t, os.MkdirAll(filepath.Join(name, "inside"), 0o777))
	} else {
		must(t, os.WriteFile(name, nil, 0o666))
	}
	return func() { must(t, os.RemoveAll(name)) }
}

func TestAChangeThatFailsKeepsItsLineOnlyIfItLanded(t *testing.T) {
	t.Parallel()
	s := storetest.OpenFolder(t, t.TempDir())
	s.Put("app", "", storetest.Image("a"), store.Pushed)
	for tag, link := range map[string]string{"never": "current", "landed": "index"} {
		obstruct(t, s, "/docker/registry/v2/repositories/app/_manifests/tags/"+tag+"/"+link, false)
		if s.Tag(t.Context(), "app", tag, digestOf("a")) == nil {
			t.Errorf("writing %s did not fail", tag)
		}
	}
	expectEqual(t, "the log", story(t, s), []string{"push app:landed >a"})
}

func TestAChangeIsRefusedIfItsLineCannotBeWritten(t *testing.T) {
	t.Parallel()
	s := storetest.OpenFolder(t, t.TempDir())
	commit(t, s, imported(s, "a", nil))
	undo := obstruct(t, s, auditHead, true)
	_, err := s.Commit(t.Context(), imported(s, "b", nil))
	for _, err := range []error{err, s.Untag(t.Context(), "app", "latest"), s.DeleteManifest(t.Context(), "app", digestOf("a"))} {
		if !strings.Contains(fmt.Sprint(err), "the audit log cannot be written") {
			t.Errorf("got %v", err)
		}
	}
	expectEqual(t, "the tag", latest(t, s), digestOf("a"))
	undo()
	commit(t, s, imported(s, "c", nil))
	expectEqual(t, "the log", story(t, s), []string{"import app:latest >a", "import app:latest a>c"})
}

func TestAPendingLineIsNotJudgedByALaterChangeThatHasNone(t *testing.T) {
	t.Parallel()
	s := storetest.OpenFolder(t, t.TempDir())
	undo := obstruct(t, s, filepath.Dir(storetest.RevisionPath("app", digestOf("a"))), false)
	_, err := s.Commit(t.Context(), store.Publication{Repo: "app", Manifest: s.Stage(storetest.Image("a")), Origin: store.Synced})
	if err == nil {
		t.Fatal("the commit did not fail")
	}
	undo()
	s.Put("app", "1", storetest.Image("a"), store.Pushed)
	expectEqual(t, "the log", story(t, s), []string{"push app:1 >a"})
}

func TestAnOlderStoreOpensWithAnEmptyLogThatSaysWhenItBegan(t *testing.T) {
	t.Parallel()
	old := formatOneFolder(t)
	old.Spoil("/atoll/audit", "")
	page, err := storetest.OpenFolder(t, old.Dir).Audit.Read(t.Context(), audit.Query{})
	must(t, err)
	if len(page.Lines) > 0 || page.Started.IsZero() || page.CompleteSince != page.Started {
		t.Errorf("got %+v", page)
	}
}
