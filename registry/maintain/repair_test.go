package maintain_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

func TestCheckFindsEachKindOfDamageAndAFilterIsNone(t *testing.T) {
	index := upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64")
	child, layer := index.Children[0].Digest(), index.Children[0].Layers[0].Digest()
	for want, damage := range map[string]struct{ file, content string }{
		layer.String() + " is missing":      {storetest.BlobPath(layer), ""},
		"has lost its link":                 {storetest.LayerPath("app", layer), ""},
		"app has lost its link":             {storetest.LayerPath("app", layer), "garbage"},
		"lacks the manifest":                {storetest.RevisionPath("app", child), ""},
		child.String() + " is missing":      {storetest.BlobPath(child), ""},
		"the tag app:1 points at no stored": {storetest.TagPath("app", "1"), "garbage"},
		"the record of app@":                {storetest.RecordPath("app", child), "{"},
	} {
		s := storetest.Open(t)
		s.Put("app", "1", index, store.Synced)
		filtered, err := store.ParseManifest(storetest.Image("filtered").Bytes(), "")
		must(t, err, s.PutManifest(t.Context(), "filtered", filtered, store.Synced))

		s.Spoil(damage.file, damage.content)
		checked, err := maintain.Check(t.Context(), s.Store, nil)
		must(t, err)
		if len(checked.Damage) != 1 || !strings.Contains(checked.Damage[0].Problem, want) || !slices.Equal(checked.Damage[0].Affects, []string{"app:1"}) {
			t.Errorf("%s: the damage is %+v", want, checked.Damage)
		}
		if checked, err = maintain.Repair(t.Context(), s.Store, fromArtifact{s.Store, index}, nil); err != nil || len(checked.Damage) > 0 || len(checked.Repaired) != 1 {
			t.Errorf("%s: the repair gives %+v, %v", want, checked, err)
		}
	}
}

// fromArtifact restores the first child of an index.
type fromArtifact struct {
	store *store.Store
	index upstream.Artifact
}

func (fromArtifact) Origin(string) store.Origin { return store.Synced }

func (r fromArtifact) Restore(ctx context.Context, loss maintain.Loss) error {
	content := r.index.Children[0].Layers[0].Bytes()
	if loss.Manifest {
		content = r.index.Children[0].Bytes()
	}
	return r.store.PutBlob(ctx, ocispec.Descriptor{Digest: loss.Digest, Size: -1}, bytes.NewReader(content))
}

func TestATaggedManifestThatLostItsLinkIsKeptAndRestored(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	d := s.Put("app", "1", storetest.Image("a"), store.Pushed)
	s.Spoil(storetest.RevisionPath("app", d), "")
	if _, err := maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now()}); err == nil || !strings.Contains(err.Error(), "app:1") {
		t.Errorf("the collector gives %v", err)
	}
	_, err := maintain.Repair(ctx, s.Store, storetest.NoSource{}, nil)
	must(t, err)
	s.ExpectSound()
	if s.ContentsOf("app").Tags["1"] != d {
		t.Error("the tag is gone")
	}
}

func TestARepairLeavesATagThatWasPushedMeanwhile(t *testing.T) {
	s := storetest.Open(t)
	s.Put("other", "1", storetest.Image("other"), store.Pushed)
	s.Spoil(storetest.BlobPath(storetest.Image("other").Layers[0].Digest()), "")
	s.Spoil(storetest.TagPath("app", "1"), "spoilt")
	pushed := false
	_, err := maintain.Repair(t.Context(), s.Store, storetest.NoSource{Meanwhile: func() {
		if !pushed {
			s.Put("app", "1", storetest.Image("new"), store.Pushed)
		}
		pushed = true
	}}, nil)
	must(t, err)
	if s.ContentsOf("app").Tags["1"] != storetest.Image("new").Digest() {
		t.Error("the tag is gone")
	}
}

func TestAWrongSizeInAManifestIsNoDamage(t *testing.T) {
	s, a := storetest.Open(t), storetest.Image("a")
	s.Put("app", "1", a, store.Synced)
	m, err := store.ParseManifest(bytes.Replace(a.Bytes(), []byte(`"size":`), []byte(`"size":1`), 1), "")
	must(t, err, s.PutManifest(t.Context(), "app", m, store.Synced))
	s.ExpectSound()
}
