package store_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

func digestOf(seed string) digest.Digest { return storetest.Image(seed).Digest() }

// after returns the history of a tag that has left these images.
func after(seeds ...string) *store.History {
	history := &store.History{Moves: len(seeds)}
	for _, seed := range seeds {
		history.Earlier = append(history.Earlier, digestOf(seed))
	}
	return history
}

// imported returns the import of an image as app:latest.
func imported(s *storetest.Store, seed string, history *store.History) store.Publication {
	return store.Publication{
		Repo:     "app",
		Manifest: s.Stage(storetest.Image(seed)),
		Origin:   store.Imported,
		Tags:     []store.Tag{{Name: "latest", Rule: store.IfLater, History: history}},
		Import:   &store.Import{},
	}
}

func commit(t *testing.T, s *storetest.Store, p store.Publication) store.Outcome {
	t.Helper()
	outcome, err := s.Commit(t.Context(), p)
	must(t, err)
	return outcome
}

func latest(t *testing.T, s *storetest.Store) digest.Digest {
	t.Helper()
	d, err := s.Tags.Resolve(t.Context(), "app", "latest")
	must(t, err)
	return d
}

func expectHistory(t *testing.T, s *storetest.Store, at string, want *store.History) {
	t.Helper()
	got, err := s.Tags.History(t.Context(), "app", "latest", digestOf(at))
	must(t, err)
	expectEqual(t, "the history at "+at, got, *want)
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestATagMovesOnlyAsItsRuleAllows(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		before    string
		tag       store.Tag
		want      string
		set, kept bool
	}{
		"Always moves a taken tag":      {before: "old", want: "new", set: true},
		"Always finds it in place":      {before: "new", want: "new"},
		"IfFree makes a tag":            {tag: store.Tag{Rule: store.IfFree}, want: "new", set: true},
		"IfFree leaves a taken tag":     {before: "old", tag: store.Tag{Rule: store.IfFree}, want: "old", kept: true},
		"IfFree finds it in place":      {before: "new", tag: store.Tag{Rule: store.IfFree}, want: "new"},
		"IfAt moves it from its target": {before: "old", tag: store.Tag{Rule: store.IfAt, From: digestOf("old")}, want: "new", set: true},
		"IfAt leaves it at another":     {before: "other", tag: store.Tag{Rule: store.IfAt, From: digestOf("old")}, want: "other", kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.Open(t)
			var before digest.Digest
			if tt.before != "" {
				before = s.Put("app", "latest", storetest.Image(tt.before), store.Synced)
			}
			tt.tag.Name = "latest"
			outcome := commit(t, s, store.Publication{Repo: "app", Manifest: s.Stage(storetest.Image("new")), Origin: store.Synced, Tags: []store.Tag{tt.tag}})

			got := outcome.Tags[0]
			if got.Before != before || got.Set != tt.set || (got.Kept != nil) != tt.kept || outcome.New != (tt.before != "new") {
				t.Errorf("the outcome is %+v", outcome)
			}
			expectEqual(t, "the tag", latest(t, s), digestOf(tt.want))
			must(t, s.Manifests.Served(t.Context(), store.Ref{Repo: "app", Digest: digestOf("new")}))
		})
	}
}

func TestATagThatOCIForbidsStopsTheWholeCommit(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	tags := []store.Tag{{Name: "1"}, {Name: "1+build"}}
	if _, err := s.Commit(t.Context(), store.Publication{Repo: "app", Manifest: s.Stage(storetest.Image("a")), Origin: store.Pushed, Tags: tags}); err == nil {
		t.Error("it was taken")
	}
	expectEqual(t, "the tags", s.ContentsOf("app").ListedTags, nil)
}

func TestFilesOrderATagByItsHistory(t *testing.T) {
	t.Parallel()
	type file struct {
		image   string
		history *store.History
	}
	for name, tt := range map[string]struct {
		files []file
		want  string
	}{
		"a later file moves it":                   {[]file{{"a", after()}, {"b", after("a")}}, "b"},
		"an old file leaves it":                   {[]file{{"a", after()}, {"b", after("a")}, {"a", after()}}, "b"},
		"a file may be skipped":                   {[]file{{"a", after()}, {"c", after("a", "b")}}, "c"},
		"a skipped file leaves it":                {[]file{{"a", after()}, {"c", after("a", "b")}, {"b", after("a")}}, "c"},
		"a rollback moves it back":                {[]file{{"a", after()}, {"b", after("a")}, {"a", after("a", "b")}}, "a"},
		"a file from before a rollback leaves it": {[]file{{"b", after("a")}, {"a", after("a", "b")}, {"b", after("a")}}, "a"},
		"a rollback counts where it moves no tag": {[]file{{"a", after()}, {"a", after("a", "b")}, {"b", after("a")}}, "a"},
		"a rebuilt exporter moves it on":          {[]file{{"c", after("a", "b")}, {"d", after()}}, "d"},
		"a rebuilt exporter can roll back":        {[]file{{"c", after("a", "b")}, {"d", after()}, {"c", after("d")}}, "c"},
		"a file from before a rebuild leaves it":  {[]file{{"c", after("a", "b")}, {"d", after()}, {"c", after("a", "b")}}, "d"},
		"with no history it moves on":             {[]file{{"a", nil}, {"b", nil}}, "b"},
		"with no history it never moves back":     {[]file{{"a", nil}, {"b", nil}, {"a", nil}}, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.Open(t)
			var last store.TagOutcome
			for _, f := range tt.files {
				last = commit(t, s, imported(s, f.image, f.history)).Tags[0]
			}
			expectEqual(t, "the tag", latest(t, s), digestOf(tt.want))

			kept := tt.files[len(tt.files)-1].image != tt.want
			notes, err := s.Imports.List(t.Context())
			must(t, err)
			if len(notes) != 1 || notes[0].Digest != digestOf(tt.want) || (notes[0].Kept != nil) != kept || (last.Kept != nil) != kept {
				t.Errorf("the outcome is %+v, and the notes are %+v", last, notes)
			}
		})
	}
}

func TestHistoryIsKnownForEachTargetThatATagHasHad(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	for _, seed := range []string{"a", "b", "b", "c"} {
		s.Put("app", "latest", storetest.Image(seed), store.Synced)
	}
	expectHistory(t, s, "a", after())
	expectHistory(t, s, "b", after("a"))
	expectHistory(t, s, "c", after("a", "b"))
}

func TestHistoryCountsEveryMoveAndListsOnlyTheLast(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	seeds := []string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r"}
	for _, seed := range append(seeds, "last") {
		s.Put("app", "latest", storetest.Image(seed), store.Synced)
	}
	expectHistory(t, s, "last", &store.History{Moves: 18, Earlier: after(seeds[2:]...).Earlier})
}

func TestAKillWhileATagMovesLosesNoHistory(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		earlier []string
		next    string
	}{
		"its first move": {[]string{"a"}, "b"},
		"a later move":   {[]string{"a", "b"}, "c"},
		"a rollback":     {[]string{"a", "b"}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.OpenFolder(t, t.TempDir())
			for i, seed := range tt.earlier {
				commit(t, s, imported(s, seed, after(tt.earlier[:i]...)))
			}
			s.Put("app", "", storetest.Image(tt.next), store.Imported)
			move := imported(s, tt.next, after(tt.earlier...))
			previous := tt.earlier[len(tt.earlier)-1]

			moved := 0
			must(t, s.Close())
			for _, dir := range crashes(t, s.Dir, func(s *store.Store) {
				_, err := s.Commit(t.Context(), move)
				must(t, err)
			}) {
				survivor := storetest.OpenFolder(t, dir)
				survivor.ExpectSound()
				if latest(t, survivor) != digestOf(previous) {
					moved++
					expectHistory(t, survivor, tt.next, after(tt.earlier...))
					commit(t, survivor, imported(survivor, previous, after(tt.earlier[:len(tt.earlier)-1]...)))
					expectEqual(t, "the tag after an old file", latest(t, survivor), digestOf(tt.next))
				}
				commit(t, survivor, move)
				expectEqual(t, "the tag after a second try", latest(t, survivor), digestOf(tt.next))
				expectHistory(t, survivor, tt.next, after(tt.earlier...))
			}
			if moved < 2 {
				t.Error("no kill came between the tag and its history")
			}
		})
	}
}

func TestANameThatOneExporterWantedForItsOwnSakeStaysARoot(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	first := imported(s, "a", nil)
	first.Import.Root = true
	commit(t, s, first)
	commit(t, s, imported(s, "b", nil))

	notes, err := s.Imports.List(t.Context())
	must(t, err)
	expectEqual(t, "the notes", notes, []store.Import{{Repo: "app", Tag: "latest", Digest: digestOf("b"), Root: true}})
}
