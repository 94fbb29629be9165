package graph

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/store"
)

func TestCopySendsBlobsFirstAndEachManifestAfterWhatItNeeds(t *testing.T) {
	m := newMemory(t)
	index := m.add(app, upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	signature := m.sign(index)
	base := m.addChart("base")
	db := m.addChart("db", "base")
	web := m.addChart("web", "base", "db")

	sent := m.copy(Filter{}, chartRoot("web", pod(app)))
	expectEqual(t, "the count of commits", len(sent.commits), 7)
	expectEqual(t, "the blobs that came late", sent.lateBlobs, 0)
	for name, pair := range map[string][2]upstream.Artifact{
		"a child and its index":       {index.Children[1], index},
		"a signature and its subject": {signature, index},
		"an image and its chart":      {index, web},
		"a dependency and its parent": {db, web},
		"a dependency of two":         {base, db},
	} {
		if first := sent.position(pair[0]); first < 0 || first > sent.position(pair[1]) {
			t.Errorf("%s are out of order", name)
		}
	}
}

func TestCopySendsASharedBlobOnceAndOnlyTheConfigOfAnotherPlatform(t *testing.T) {
	m := newMemory(t)
	index := m.add("app:1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x"))
	thicker := m.add("app:2", upstream.Image{Seed: "app", Layers: 2}.Build())

	sent := m.copy(forPlatforms(t, "linux/amd64"), imageRoot("app:1"), imageRoot("app:2"))
	want := []digest.Digest{index.Children[0].Config.Digest(), index.Children[1].Config.Digest()}
	for _, blob := range thicker.Blobs() {
		want = append(want, blob.Digest())
	}
	expectEqual(t, "the blobs", slices.Sorted(slices.Values(sent.blobs)), slices.Sorted(slices.Values(want)))
	expectEqual(t, "the count of commits", len(sent.commits), 4)
}

func TestAFailureWithholdsAllThatNeedsItAndNothingElse(t *testing.T) {
	for name, tt := range map[string]struct {
		failing string // the one whose layer cannot be fetched
		refused string
		want    []string
	}{
		"an image's layer":       {failing: "app", want: []string{"base", "blog", "db"}},
		"a dependency's archive": {failing: "base", want: []string{"a.example/app", "blog"}},
		"a dependency's commit":  {refused: "db", want: []string{"a.example/app", "base", "blog"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMemory(t)
			artifacts := map[string]upstream.Artifact{"app": m.addImage(app), "base": m.addChart("base")}
			m.addChart("db", "base")
			m.addChart("web", "db")
			m.addChart("blog")
			if tt.failing != "" {
				m.faults[artifacts[tt.failing].Layers[0].Digest().String()] = errBusy
			}
			web := chartRoot("web", pod(app))
			blog := chartRoot("blog")
			sent := &journal{refused: tt.refused}
			must(t, Copy(t.Context(), m.walk(Filter{}, web, blog), sent))

			expectEqual(t, "the commits", sent.repos(), tt.want)
			if !errors.Is(web.To.Err, ErrWithheld) || web.Failure() == nil {
				t.Errorf("the chart has %v, and its root %v", web.To.Err, web.Failure())
			}
			must(t, blog.Failure())
		})
	}
}

func TestAnIndexIsWithheldWhileOneOfItsPlatformsFails(t *testing.T) {
	m := newMemory(t)
	index := m.add("app:1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x"))
	m.faults[index.Children[1].Layers[0].Digest().String()] = errBusy
	root := imageRoot("app:1")
	if sent := m.copy(Filter{}, root); sent.position(index) >= 0 || sent.position(index.Children[1]) >= 0 {
		t.Errorf("the commits are %v", sent.commits)
	}
	expectVerdicts(t, root.Gaps(), "failure temporary")
}

func TestCopyLeavesVariantsAndExcusedImagesBehind(t *testing.T) {
	m := newMemory(t)
	m.addImage(app)
	variant := m.addChart("variant")
	m.records[m.addChart("web").Digest()].Chart.Variants = map[string]digest.Digest{"oci://atoll.example": variant.Digest()}
	root := chartRoot("web", store.NeededImage{Image: app, Kind: "pod", Excuse: store.Skipped})
	expectEqual(t, "the commits", m.copy(Filter{Excused: true}, root).repos(), []string{"web"})
}

func TestCopyNamesNothingOnceItsContextHasEnded(t *testing.T) {
	m := newMemory(t)
	m.addImage(app)
	g := m.walk(Filter{}, imageRoot(app))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	sent := &journal{}
	if err := Copy(ctx, g, sent); !errors.Is(err, context.Canceled) || len(sent.commits) > 0 {
		t.Errorf("it gives %v, with the commits %v", err, sent.commits)
	}
}

func TestChartsThatNeedEachOtherAreCopiedTogetherOrNotAtAll(t *testing.T) {
	m := newMemory(t)
	m.addChart("hen", "egg", "nest")
	m.addChart("egg", "hen")
	m.faults["nest:1.0.0"] = errBusy
	for _, name := range []string{"hen", "egg"} {
		expectEqual(t, "the commits from "+name, m.copy(Filter{}, chartRoot(name)).repos(), nil)
	}
	m.addChart("nest")
	root := chartRoot("hen")
	expectEqual(t, "the commits", m.copy(Filter{}, root).repos(), []string{"egg", "hen", "nest"})
	expectVerdicts(t, root.Gaps())
}
