package maintain_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

var must = storetest.Must

func TestGCLeavesNoTraceOfWhatIsGone(t *testing.T) {
	s, ctx, kept := storetest.Open(t), t.Context(), upstream.Index(storetest.Image("kept"))
	files := func() []string {
		_, err := maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now()})
		must(t, err)
		return s.FilesUnder("/")
	}
	s.Put("kept", "1.tmp", kept, store.Synced)
	before := files()

	for _, a := range []upstream.Artifact{storetest.Image("kept"), storetest.Image("gone")} {
		must(t, s.DeleteManifest(ctx, "deep/gone", s.Put("deep/gone", "1", a, store.Synced)))
	}
	lost := digest.FromString("lost")
	for _, file := range []string{storetest.RecordPath("kept", lost), storetest.RecordPath("never", lost), storetest.LayerPath("kept", lost)} {
		s.Spoil(file, lost.String())
	}
	if s.Bucket == nil { // where a write is whole or absent
		for _, file := range []string{storetest.RevisionPath("never", lost), storetest.TagPath("kept", "1.tmp"), storetest.RecordPath("kept", lost)} {
			s.Spoil(file+".7d444840-9dc0-11d1-b245-5ffdce74fad2.tmp", lost.String())
		}
		must(t, os.MkdirAll(filepath.Join(s.Dir, path.Dir(storetest.BlobPath(lost))), 0o777))
	}

	if after := files(); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the folder had\n%s\nand has\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
	if repos, err := s.Catalog.Repositories(ctx); err != nil || fmt.Sprint(repos) != "[kept]" {
		t.Errorf("the repositories are %v (%v)", repos, err)
	}
	s.ExpectSound()
}

// latePush is a source whose one manifest is committed just after it was looked for.
type latePush struct {
	graph.StoredRepository
	push func()
}

func (l latePush) Resolve(_ context.Context, e *graph.Edge) (graph.Found, error) {
	return graph.Found{Repository: l, Digest: e.Digest}, nil
}

func (l latePush) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	defer l.push()
	return l.StoredRepository.Manifest(ctx, d)
}

func TestAManifestThatIsCommittedDuringGCIsNoDamage(t *testing.T) {
	s := storetest.Open(t)
	image := storetest.Image("late")
	s.Spoil(path.Dir(storetest.RevisionPath("app", image.Digest()))+"/unfinished", "half") // the commit has made the link's folder
	source := latePush{graph.StoredRepository{Store: s.Store, Name: "app"}, func() { s.Put("app", "1", image, store.Pushed) }}
	needs := maintain.Needs{Source: source, Others: []*graph.Root{{Edge: graph.Edge{Repo: "app", Digest: image.Digest()}}}}

	_, err := maintain.Collect(t.Context(), s.Store, maintain.Policy{Before: time.Now(), MaxSize: 1 << 30, Needs: needs})
	must(t, err)
	if got := s.ContentsOf("app").Tags["1"]; got != image.Digest() {
		t.Errorf("the tag leads to %q, want %s", got, image.Digest())
	}
	s.ExpectSound()
}

func TestEvictionGoesByWholeUnitsInOrderOfUse(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	shared := storetest.Image("shared")
	needs := func(repo string, d digest.Digest, on string) {
		s.AddToRecord(repo, d, store.ChartRecord{Dependencies: []store.Dependency{{Stored: on, Version: "^1"}}})
	}
	needs("hen", s.Put("hen", "1.0.0", storetest.Chart("hen", "1.0.0"), store.PulledThrough), "egg")
	needs("egg", s.Put("egg", "1.0.0", storetest.Chart("egg", "1.0.0"), store.PulledThrough), "hen")
	old := s.Put("app", "old", upstream.Index(shared, storetest.Image("old")), store.Synced)
	s.Put("app", "sha256-"+old.Encoded()+".sig", storetest.Image("signature"), store.Synced)
	s.Pulls.Note("app", s.Put("app", "new", upstream.Index(shared, storetest.Image("new")), store.Synced))

	collected, err := maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now(), MaxSize: 1, Needs: maintain.Needs{Source: graph.Stored(s.Store)}, DryRun: true})
	must(t, err)
	var order []string
	for _, e := range collected.Evicted {
		order = append(order, strings.Join(e.Names, "+"))
	}
	if got := strings.Join(order, " "); got != "egg:1.0.0+hen:1.0.0 app:old app:new" || collected.Size != 0 {
		t.Errorf("the order is %s, leaving %d bytes", got, collected.Size)
	}

	// What is taken up after the plan is made stays, with all that it needs.
	defer s.Hold(old)()
	collected, err = maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now(), MaxSize: 1, Needs: maintain.Needs{Source: graph.Stored(s.Store)}})
	must(t, err)
	checked, err := maintain.Check(ctx, s.Store, nil)
	must(t, err)
	if len(checked.Damage) > 0 || s.ContentsOf("app").Tags["old"] != old || len(s.ContentsOf("hen").Tags) > 0 {
		t.Errorf("after evicting %+v, the damage is %+v", collected.Evicted, checked.Damage)
	}
}

func TestAnOldRegistrysSchema1ImageKeepsItsLayers(t *testing.T) {
	s, ctx, layer := storetest.Open(t), t.Context(), storetest.Image("old").Layers[0]
	raw := []byte(`{"schemaVersion":1,"fsLayers":[{"blobSum":"` + layer.Digest() + `"}]}`)
	d := digest.FromBytes(raw)
	must(t, s.PutBlob(ctx, layer.Descriptor(), bytes.NewReader(layer.Bytes())), s.Blobs.Link(ctx, "old", store.AnyRepo, layer.Digest()),
		s.PutBlob(ctx, ocispec.Descriptor{Digest: d, Size: -1}, bytes.NewReader(raw)))
	s.Spoil(storetest.RevisionPath("old", d), d.String())
	if collected, err := maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now()}); err != nil || collected.Blobs > 0 {
		t.Errorf("the collector took %+v (%v)", collected, err)
	}
}
