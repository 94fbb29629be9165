package store_test

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

func TestALookupReadsNoOtherRepository(t *testing.T) {
	s := storetest.Open(t)
	s.Put("app", "1", storetest.Image("1"), store.Pushed)
	s.Put("other", "1", storetest.Image("1"), store.Pushed)
	s.ForgetAll()
	expectEqual(t, "the count of tags", len(s.ContentsOf("app").Tags), 1)
	expectEqual(t, "the count of tags before a push", len(s.ContentsOf("new").Tags), 0)
	expectEqual(t, "whether the other was read", s.Catalog.Knows("other"), false)
	s.Put("new", "1", storetest.Image("1"), store.Pushed)
	expectEqual(t, "the count of tags after a push", len(s.ContentsOf("new").Tags), 1)
	s.ForgetAll()
	expectEqual(t, "the count of tags after a reset", len(s.ContentsOf("new").Tags), 1)
}

func TestRereadingFindsATagThatWasMovedFromAnImageToAChartBehindItsBack(t *testing.T) {
	s := storetest.Open(t)
	s.Put("app", "1.0.0", storetest.Image("1"), store.Pushed)
	chart := s.Put("app", "", storetest.Chart("app", "1.0.0"), store.Pushed)
	expectEqual(t, "the count of charts before", len(s.ContentsOf("app").Charts), 0)
	s.Spoil(storetest.TagPath("app", "1.0.0"), chart.String())
	s.Reread()
	expectEqual(t, "the versions", s.ContentsOf("app").Versions(), []string{"1.0.0"})
}

func TestAChartIsListedHoweverItsManifestSpellsTheMediaType(t *testing.T) {
	s := storetest.Open(t)
	raw := string(s.Stage(storetest.Chart("app", "1.0.0")).Raw)
	for repo, spelling := range map[string]string{"slash": `application\/vnd.cncf.helm.config`, "escape": `application/vnd.cncf.\u0068elm.config`} {
		m, err := store.ParseManifest([]byte(strings.Replace(raw, "application/vnd.cncf.helm.config", spelling, 1)), "")
		must(t, err)
		commit(t, s, store.Publication{Repo: repo, Manifest: m, Origin: store.Pushed, Tags: []store.Tag{{Name: "1.0.0"}}})
		expectEqual(t, "the versions in "+repo, s.ContentsOf(repo).Versions(), []string{"1.0.0"})
	}
}

func TestACommitSeesTheChartOfAVersionThatAReaderDoes(t *testing.T) {
	s := storetest.Open(t)
	ctx := t.Context()
	versions := []string{"1.0.0", "v1.0.0", "1.0", "1.0.0+a", "2.0.0"}
	tags := []string{"1.0.0", "v1.0.0", "1.0", "1.0.0_a", "2.0.0", "latest"}
	manifests := []digest.Digest{s.Put("app", "", storetest.Image("1"), store.Pushed)}
	for _, version := range versions {
		manifests = append(manifests, s.Put("app", "", storetest.Chart("app", version), store.Pushed))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 60 {
		tag := tags[random.IntN(len(tags))]
		if s.ContentsOf("app").Tags[tag] != "" && random.IntN(2) == 0 {
			must(t, s.Untag(ctx, "app", tag))
		} else {
			must(t, s.Tag(ctx, "app", tag, manifests[random.IntN(len(manifests))]))
		}
		for _, version := range versions {
			part, err := s.ContentsAt(ctx, "app", version)
			must(t, err)
			if got, want := part.Chart(version), s.ContentsOf("app").Chart(version); got != want {
				t.Fatalf("step %d: a commit of %s sees %+v, and a reader %+v", step, version, got, want)
			}
			tag := strings.ReplaceAll(version, "+", "_")
			expectEqual(t, "the target of "+tag, part.Tags[tag], s.ContentsOf("app").Tags[tag])
		}
	}
}

func TestManifestsAreCountedAcrossNestedRepositories(t *testing.T) {
	s := storetest.Open(t)
	for _, repo := range []string{"a", "a/b", "c/d/e"} {
		s.Put(repo, "", storetest.Image("1"), store.Pushed)
	}
	for count, want := range []bool{true, true, true, false} {
		more, err := s.Catalog.HasMoreThan(t.Context(), count)
		must(t, err)
		if more != want {
			t.Errorf("whether there are more than %d is %t", count, more)
		}
	}
}

func FuzzADigestIsValidAsTheLibrarySays(f *testing.F) {
	valid := digest.FromString("a").String()
	for _, seed := range []string{valid, valid + "0", valid[:70] + "G", valid[:70] + "/", strings.ToUpper(valid), "sha256:", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d := digest.Digest(text); (store.ValidateDigest(d) == nil) != (d.Validate() == nil) {
			t.Errorf("the two disagree on %q", text)
		}
	})
}

func TestAColdListingReadsAChartsManifestOnce(t *testing.T) {
	t.Parallel()
	filled := storetest.OpenFolder(t, t.TempDir())
	d := filled.Put("charts/web", "1.0.0", storetest.Chart("web", "1.0.0"), store.Pushed)
	must(t, filled.Close())
	var reads atomic.Int64
	s, err := store.OpenWatched(t.Context(), filled.Dir, func(file string, _ bool) {
		if file == storetest.BlobPath(d) {
			reads.Add(1)
		}
	})
	must(t, err)
	contents, err := s.Contents(t.Context(), "charts/web")
	must(t, err, s.Close())
	expectEqual(t, "the versions", contents.Versions(), []string{"1.0.0"})
	expectEqual(t, "the count of reads", reads.Load(), 1)
}
