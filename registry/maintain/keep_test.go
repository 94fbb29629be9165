package maintain_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

// openSmall is [storetest.Open] with a folder in memory.
func openSmall(t *testing.T) *storetest.Store {
	t.Helper()
	if storetest.InBucket() {
		return storetest.Open(t)
	}
	return storetest.OpenFolder(t, harness.MemoryDir(t))
}

// keepPolicy has one rule for all repositories, and no grace.
func keepPolicy(s *storetest.Store, rule config.KeepRule) maintain.Policy {
	return maintain.Policy{Before: time.Now().Add(time.Hour), Keep: func(string) *config.KeepRule { return &rule }, Needs: maintain.Needs{Source: graph.Stored(s.Store)}}
}

func collect(t *testing.T, s *storetest.Store, policy maintain.Policy) *maintain.Collected {
	t.Helper()
	collected, err := maintain.Collect(t.Context(), s.Store, policy)
	must(t, err)
	return collected
}

func expectTags(t *testing.T, s *storetest.Store, repo, want string) {
	t.Helper()
	got := slices.Sorted(maps.Keys(s.ContentsOf(repo).Tags))
	if !slices.Equal(got, slices.Sorted(slices.Values(strings.Fields(want)))) {
		t.Errorf("%s has the tags %v, want %s", repo, got, want)
	}
}

func isServed(t *testing.T, s *storetest.Store, repo string, d digest.Digest) bool {
	return s.Manifests.Served(t.Context(), store.Ref{Repo: repo, Digest: d}) == nil
}

// setTime gives a file of a store on disk another time.
func setTime(t *testing.T, s *storetest.Store, file string, age time.Duration) {
	t.Helper()
	must(t, os.Chtimes(filepath.Join(s.Dir, file), time.Time{}, time.Now().Add(-age)))
}

const formatFile = "atoll/format.json"

func TestKeepCountsEachSeriesOfTagsApart(t *testing.T) {
	s := storetest.OpenFolder(t, harness.MemoryDir(t))
	cases := map[string]struct{ pushed, kept string }{ // in the order of the pushes; = joins the tags of one manifest
		"order":      {"1.10.0 1.9.0 v1.11.0 1.2.0", "1.10.0 v1.11.0"},
		"names":      {"1.0.0=stable 2.0.0 3.0.0 4.0.0 latest jdk8 jdk17 jdk21", "1.0.0 stable 3.0.0 4.0.0 latest jdk8 jdk17 jdk21"},
		"prerelease": {"1.0.0 2.0.0-rc1 2.0.0-rc2 2.0.0-rc10", "1.0.0 2.0.0-rc2 2.0.0-rc10"},
		"variant":    {"1.0-alpine 1.1-alpine 1.2-alpine 1.3 1.4 1.0-arm64", "1.1-alpine 1.2-alpine 1.3 1.4 1.0-arm64"},
		"floating":   {"1.0.0 1.1.0=1 2.0.0 2.0.1 2.0.2=2", "1 1.1.0 2.0.1 2.0.2 2"},
		"aliases":    {"1.0.0 2.0.0 3.0.0=3.0.1=v3.0.1", "2.0.0 3.0.0 3.0.1 v3.0.1"},
		"commits":    {"fff0001 ccc0002 aaa0003 bbb0004 sha-fff0005 1.0.0=ddd0000", "bbb0004 sha-fff0005 1.0.0 ddd0000"},
		"digits":     {"9999999 8888888 7777777 6666666 5555555", "9999999 8888888 6666666 5555555"},
	}
	age := 24 * time.Hour
	setTime(t, s, formatFile, age)
	for repo, c := range cases {
		for tags := range strings.FieldsSeq(c.pushed) {
			age -= time.Minute
			for tag := range strings.SplitSeq(tags, "=") {
				s.Put(repo, tag, storetest.Image(tags), store.Pushed)
				setTime(t, s, storetest.TagPath(repo, tag), age)
			}
		}
	}
	collect(t, s, keepPolicy(s, config.KeepRule{Versions: 2}))
	for repo, c := range cases {
		expectTags(t, s, repo, c.kept)
	}
}

func TestAVersionThatNoClientCouldGetTakesNoOthersPlace(t *testing.T) {
	s := openSmall(t)
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0"} {
		s.Put("app", version, storetest.Image(version), store.Pushed)
	}
	s.Spoil(storetest.BlobPath(storetest.Image("3.0.0").Layers[0].Digest()), "")
	collect(t, s, keepPolicy(s, config.KeepRule{Versions: 1}))
	expectTags(t, s, "app", "2.0.0 3.0.0")
}

func TestUntaggedCountsFromTheLastTagPushOrPull(t *testing.T) {
	s, ctx := storetest.OpenFolder(t, harness.MemoryDir(t)), t.Context()
	const week = 7 * 24 * time.Hour
	stored := map[string]digest.Digest{}
	for name, tag := range map[string]string{"old": "", "moved": "latest", "untagged": "gone", "pushed": "", "pulled": ""} {
		stored[name] = s.Put("app", tag, storetest.Image(name), store.Pushed)
		setTime(t, s, storetest.RevisionPath("app", stored[name]), 2*week)
	}
	if taken := collect(t, s, keepPolicy(s, config.KeepRule{Untagged: week})).Evicted; len(taken) > 0 {
		t.Errorf("a folder that an older release may just have written has lost %+v", taken)
	}
	setTime(t, s, formatFile, 2*week)
	s.Put("app", "latest", storetest.Image("new"), store.Pushed)
	_, err := s.Commit(ctx, store.Publication{Repo: "app", Manifest: s.Stage(storetest.Image("pushed")), Origin: store.Pushed})
	must(t, err, s.Untag(ctx, "app", "gone"))
	s.Pulls.Note("app", stored["pulled"])

	collect(t, s, keepPolicy(s, config.KeepRule{Untagged: week}))
	for name, d := range stored {
		if served := isServed(t, s, "app", d); served == (name == "old") {
			t.Errorf("%s: served is %t", name, served)
		}
	}
}

func TestATagThatComesAfterThePlanStays(t *testing.T) {
	s := openSmall(t)
	var digests []digest.Digest
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0"} {
		digests = append(digests, s.Put("app", version, upstream.Index(storetest.Image(version)), store.Pushed))
	}
	policy := keepPolicy(s, config.KeepRule{Versions: 1, Untagged: time.Nanosecond})
	policy.Needs.CheckSignatures = func(ctx context.Context, _ *graph.Graph) error { // the whole store has been read
		s.Put("app", "2.0.0", storetest.Image("rebuilt"), store.Pushed)
		return s.Tag(ctx, "app", "production", digests[0])
	}
	collect(t, s, policy)
	expectTags(t, s, "app", "1.0.0 production 2.0.0 4.0.0")
	s.ExpectSound()
}

func TestTheNextCollectionFinishesOneThatFailedHalfway(t *testing.T) {
	s := storetest.OpenFolder(t, harness.MemoryDir(t))
	for _, version := range []string{"1.0.0", "2.0.0"} {
		image := "registry.example/app-" + version
		s.Put(image, "1", storetest.Image(version), store.Imported)
		chart := s.Put("web", version, storetest.Chart("web", version), store.Imported)
		s.AddToRecord("web", chart, store.ChartRecord{Needs: store.Needs{Images: []store.NeededImage{{Image: image + ":1"}}}})
	}
	_, err := s.Commit(t.Context(), store.Publication{
		Repo: "registry.example/app-1.0.0", Manifest: s.Stage(storetest.Image("1.0.0")), Tags: []store.Tag{{Name: "1"}}, Import: &store.Import{},
	})
	must(t, err)
	obstacle := storetest.ImportPath("registry.example/app-1.0.0", "1")
	policy := keepPolicy(s, config.KeepRule{Versions: 1})
	policy.Needs.CheckSignatures = func(context.Context, *graph.Graph) error {
		s.Spoil(obstacle, "{")
		return nil
	}
	if _, err := maintain.Collect(t.Context(), s.Store, policy); err == nil {
		t.Fatal("the collection has met no obstacle")
	}
	expectTags(t, s, "web", "2.0.0")
	expectTags(t, s, "registry.example/app-1.0.0", "1")

	s.Spoil(obstacle, "")
	collect(t, s, keepPolicy(s, config.KeepRule{Versions: 1}))
	expectTags(t, s, "registry.example/app-1.0.0", "")
	expectTags(t, s, "registry.example/app-2.0.0", "1")
}

func TestKeepSparesTheIndexWhoseSignatureCoversATaggedImage(t *testing.T) {
	s := openSmall(t)
	image := storetest.Image("signed by its index")
	index := s.Put("app", "", upstream.Index(image), store.Imported)
	s.Put("app", "amd64", image, store.Imported)
	policy := keepPolicy(s, config.KeepRule{Untagged: time.Nanosecond})
	policy.Needs.CheckSignatures = func(_ context.Context, g *graph.Graph) error {
		g.Node(store.Ref{Repo: "app", Digest: image.Digest()}).Signers = []graph.Signer{{Signed: index}}
		return nil
	}
	if taken := collect(t, s, policy).Evicted; len(taken) > 0 {
		t.Errorf("the collector took %+v", taken)
	}
}
