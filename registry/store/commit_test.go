package store_test

import (
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

const chartRepository = "https://charts.example"

// webChart returns web 1.0.0, with an archive of its own for each readme.
func webChart(readme string, provenance []byte) upstream.Artifact {
	chart := upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"README.md": readme}}
	return upstream.ChartArtifact(chart.Archive(), provenance)
}

// synced returns the sync of a chart as web 1.0.0.
func synced(s *storetest.Store, chart upstream.Artifact, record store.ChartRecord) store.Publication {
	record.Repository = chartRepository
	return store.Publication{Repo: "web", Manifest: s.Stage(chart), Origin: store.Synced, Version: "1.0.0", Tags: []store.Tag{{Name: "1.0.0"}}, Chart: &record}
}

func TestTheFirstArchiveOfAVersionStays(t *testing.T) {
	t.Parallel()
	first := webChart("first", nil)
	for name, tt := range map[string]struct {
		stored, second store.ChartRecord
		reported       bool
	}{
		"against another":                    {reported: true},
		"while it awaits a provenance":       {stored: store.ChartRecord{AwaitsProvenance: true}, reported: true},
		"against a vendored fallback":        {second: store.ChartRecord{VendoredIn: "shop:1"}},
		"as one vendored fallback among two": {stored: store.ChartRecord{VendoredIn: "shop:1"}, second: store.ChartRecord{VendoredIn: "blog:1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.Open(t)
			commit(t, s, synced(s, first, tt.stored))
			second := webChart("second", []byte("signed"))
			outcome := commit(t, s, synced(s, second, tt.second))

			if outcome.Digest != first.Digest() || outcome.Archive != first.Layers[0].Digest() || outcome.New || (outcome.Kept != nil) != tt.reported {
				t.Errorf("the outcome is %+v", outcome)
			}
			expectEqual(t, "the tags", s.ContentsOf("web").Tags, map[string]digest.Digest{"1.0.0": first.Digest()})
			if _, err := s.Manifests.Get(t.Context(), "web", second.Digest()); !store.Lost(err) {
				t.Errorf("asking for the second by its digest gives %v", err)
			}
		})
	}
}

func TestAnotherManifestOfAStoredArchiveAddsOnlyItsTagsAndNeeds(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	first := webChart("same", nil)
	commit(t, s, synced(s, first, store.ChartRecord{}))

	needs := store.Needs{Rendered: true, Images: []store.NeededImage{{Image: "a.example/app:1", Kind: "pod"}}}
	second := synced(s, webChart("same", []byte("signed")), store.ChartRecord{Needs: needs, AwaitsProvenance: true})
	second.Tags = []store.Tag{{Name: "stable"}}
	if outcome := commit(t, s, second); outcome.Digest != first.Digest() || outcome.Archive != "" || outcome.Kept != nil {
		t.Errorf("the outcome is %+v", outcome)
	}
	expectEqual(t, "the tags", s.ContentsOf("web").Tags, map[string]digest.Digest{"1.0.0": first.Digest(), "stable": first.Digest()})
	expectEqual(t, "the record", s.RecordOf("web", first.Digest()).Chart, &store.ChartRecord{Repository: chartRepository, Needs: needs})
}

func TestAProvisionalChartIsReplacedAndKeepsTheVariantsOfItsArchive(t *testing.T) {
	t.Parallel()
	variants := map[string]digest.Digest{"oci://atoll.example": digest.FromString("variant")}
	for name, tt := range map[string]struct {
		stored   store.ChartRecord
		better   upstream.Artifact
		variants map[string]digest.Digest
	}{
		"an awaited provenance comes":           {store.ChartRecord{AwaitsProvenance: true}, webChart("first", []byte("signed")), variants},
		"the upstream has the vendored archive": {store.ChartRecord{VendoredIn: "shop:1"}, webChart("first", []byte("signed")), variants},
		"the upstream has the same manifest":    {store.ChartRecord{VendoredIn: "shop:1"}, webChart("first", nil), variants},
		"the upstream has another archive":      {store.ChartRecord{VendoredIn: "shop:1"}, webChart("second", nil), nil},
	} {
		for _, origin := range []store.Origin{store.Synced, store.Imported} {
			t.Run(name+"/"+string(origin), func(t *testing.T) {
				s := storetest.Open(t)
				tt.stored.Variants = variants
				first := synced(s, webChart("first", nil), tt.stored)
				first.Origin = origin
				first.Tags = append(first.Tags, store.Tag{Name: "v1.0.0"})
				commit(t, s, first)

				second := synced(s, tt.better, store.ChartRecord{})
				second.Origin = origin
				better := tt.better.Digest()
				if outcome := commit(t, s, second); outcome.Digest != better || outcome.Archive != "" || outcome.Kept != nil {
					t.Errorf("the outcome is %+v", outcome)
				}
				expectEqual(t, "the tags", s.ContentsOf("web").Tags, map[string]digest.Digest{"1.0.0": better, "v1.0.0": better})
				expectEqual(t, "the listed versions", s.ContentsOf("web").Versions(), []string{"1.0.0"})
				expectEqual(t, "the record", s.RecordOf("web", better).Chart, &store.ChartRecord{Repository: chartRepository, Variants: tt.variants})
			})
		}
	}
}

func TestAnImportNeverMovesTheTagOfAChartsVersion(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	chart := s.Put("web", "1.0.0", webChart("first", nil), store.Pushed)
	outcome := commit(t, s, store.Publication{Repo: "web", Manifest: s.Stage(storetest.Image("a")), Origin: store.Imported, Tags: []store.Tag{{Name: "1.0.0"}}})
	if outcome.Tags[0].Kept == nil || s.ContentsOf("web").Tags["1.0.0"] != chart {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestAVariantIsNeverReplaced(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t)
	chart := webChart("first", nil)
	first := digest.FromString("first")
	second := digest.FromString("second")
	commit(t, s, synced(s, chart, store.ChartRecord{Variants: map[string]digest.Digest{"a": first}}))
	s.AddToRecord("web", chart.Digest(), store.ChartRecord{Variants: map[string]digest.Digest{"a": second, "b": second}})
	expectEqual(t, "the variants", s.RecordOf("web", chart.Digest()).Chart.Variants, map[string]digest.Digest{"a": first, "b": second})
}

func TestImportsAddTheirNeedsUpAndASyncReplacesThem(t *testing.T) {
	t.Parallel()
	first := store.NeededImage{Image: "a.example/first:1", Digest: digestOf("first")}
	second := store.NeededImage{Image: "a.example/second:1", Digest: digestOf("second")}
	for origin, want := range map[store.Origin][]store.NeededImage{store.Imported: {first, second}, store.Synced: {second}} {
		s := storetest.Open(t)
		chart := webChart("first", nil)
		for _, images := range [][]store.NeededImage{{first}, {second}, nil} { // the last knows nothing of them
			p := synced(s, chart, store.ChartRecord{Needs: store.Needs{Images: images}})
			p.Origin = origin
			commit(t, s, p)
		}
		expectEqual(t, string(origin), s.RecordOf("web", chart.Digest()).Needs().Images, want)
	}
}

func TestAManifestHasItsRecordFromTheMomentThatItIsServed(t *testing.T) {
	t.Parallel()
	image := upstream.Image{Seed: "app"}.Build()
	m, err := store.ParseManifest(image.Bytes(), "")
	must(t, err)

	var s *store.Store
	var atLink []store.Origin
	s, err = store.OpenWatched(t.Context(), t.TempDir(), func(file string, writes bool) {
		if writes && strings.Contains(file, "/revisions/") {
			record, _ := s.Manifests.Record(t.Context(), "app", m.Digest)
			atLink = append(atLink, record.Origin)
		}
	})
	must(t, err)
	defer s.Close()
	must(t, s.PutManifest(t.Context(), "app", m, store.PulledThrough))
	expectEqual(t, "the origin", atLink, []store.Origin{store.PulledThrough})
}
