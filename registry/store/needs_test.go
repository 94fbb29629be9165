package store_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

var (
	storedImage   = store.NeededImage{Image: "a.example/app:1", Kind: "pod", Digest: "sha256:1"}
	movedImage    = store.NeededImage{Image: "a.example/app:1", Kind: "pod", Digest: "sha256:2"}
	absentImage   = store.NeededImage{Image: "a.example/app:1", Kind: "pod", Gap: problem.New(problem.Absent, "not found")}
	skippedImage  = store.NeededImage{Image: "a.example/app:1", Kind: "pod", Excuse: store.Skipped}
	unneededImage = store.NeededImage{Image: "a.example/app:1", Kind: "pod", Excuse: store.Unneeded}
	otherImage    = store.NeededImage{Image: "a.example/other:1", Kind: "pod", Digest: "sha256:3"}
)

type images = []store.NeededImage

func expectImages(t *testing.T, what string, got, want images) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(problem.Error{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAddedNeedsKeepWhatWasStoredAndElseTakeTheLaterWord(t *testing.T) {
	for name, tt := range map[string]struct{ earlier, later, want images }{
		"another image is added":          {images{storedImage}, images{otherImage}, images{storedImage, otherImage}},
		"a stored image moves":            {images{storedImage}, images{movedImage}, images{movedImage}},
		"a stored image outlasts a gap":   {images{storedImage}, images{absentImage}, images{storedImage}},
		"a stored image outlasts a skip":  {images{storedImage}, images{skippedImage}, images{storedImage}},
		"a gap is filled":                 {images{absentImage}, images{storedImage}, images{storedImage}},
		"a gap is withdrawn":              {images{absentImage}, images{unneededImage}, images{unneededImage}},
		"a gap that is not spoken of too": {images{absentImage}, nil, images{absentImage}},
		"an excuse is withdrawn":          {images{skippedImage}, images{absentImage}, images{absentImage}},
	} {
		shared := slices.Clone(tt.earlier)
		expectImages(t, name, store.Needs{Images: shared}.Add(store.Needs{Images: tt.later}).Images, tt.want)
		expectImages(t, name+": the earlier list", shared, tt.earlier)
	}
}

func TestAddedNeedsHaveOnlyTheLaterWarnings(t *testing.T) {
	earlier := store.Needs{NoImages: true, Warnings: []*problem.Error{problem.New("", "old")}}
	expectEqual(t, "the sum", earlier.Add(store.Needs{Rendered: true}), store.Needs{Rendered: true})
}

func TestReplacedNeedsLeaveOnlyTheWithdrawalOfAGap(t *testing.T) {
	for name, tt := range map[string]struct{ earlier, later, want images }{
		"a stored image goes":   {images{storedImage}, images{otherImage}, images{otherImage}},
		"a skipped image goes":  {images{skippedImage}, nil, nil},
		"a gap is withdrawn":    {images{absentImage}, images{otherImage}, images{otherImage, unneededImage}},
		"a withdrawal stays":    {images{unneededImage}, nil, images{unneededImage}},
		"a gap is filled":       {images{absentImage}, images{storedImage}, images{storedImage}},
		"an image gets its gap": {images{storedImage}, images{absentImage}, images{absentImage}},
	} {
		expectImages(t, name, store.Needs{Images: tt.later}.Replacing(store.Needs{Images: tt.earlier}).Images, tt.want)
	}
}

func TestANameThatMayBeALoginGoesWithTheNextRender(t *testing.T) {
	login := store.NeededImage{Image: "docker.io/library/bob:hunter2", Kind: "referenced", Gap: absentImage.Gap}
	earlier := store.Needs{Images: images{login}}
	later := store.Needs{Rendered: true}
	expectImages(t, "a sync", later.Replacing(earlier).Images, nil)
	expectImages(t, "an import", earlier.Add(later).Images, nil)
	expectImages(t, "an import with no render", earlier.Add(store.Needs{}).Images, images{login})

	earlier.Images[0].Screened = true
	withdrawn := store.NeededImage{Image: login.Image, Kind: login.Kind, Screened: true, Excuse: store.Unneeded}
	expectImages(t, "a sync, of a screened name", later.Replacing(earlier).Images, images{withdrawn})
	expectImages(t, "an import, of a screened name", earlier.Add(later).Images, earlier.Images)
}
