package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
)

var carvelLabel = map[string]string{"dev.carvel.imgpkg.bundle": "true"}

// addCarvelBundle returns the reference, by digest, of one that lists images.
func (m *memory) addCarvelBundle(repo string, images ...string) string {
	var list strings.Builder
	list.WriteString("images:\n")
	for _, image := range images {
		fmt.Fprintf(&list, "- image: %s\n", image)
	}
	bundle := upstream.Image{Labels: carvelLabel, Files: map[string]string{".imgpkg/images.yml": list.String()}}
	return repo + "@" + m.add(repo+":1", bundle.Build()).Digest().String()
}

func TestAListedImageIsCopiedUnderItsOwnNameAndBesideEachCarvelBundleAroundIt(t *testing.T) {
	m := newMemory(t)
	image := m.addImage(app)
	listed := "a.example/app@" + image.Digest().String()
	inner := m.addCarvelBundle("a.example/inner", listed)
	outer := m.addCarvelBundle("a.example/outer", inner)

	root := imageRoot("a.example/outer:1")
	var commits []string
	for _, ref := range m.copy(Filter{}, root).commits {
		commits = append(commits, ref.String())
	}
	in := func(repo, reference string) string {
		_, d, _ := strings.Cut(reference, "@")
		return repo + "@" + d
	}
	want := []string{listed, in("a.example/inner", listed), in("a.example/outer", listed), inner, in("a.example/outer", inner), outer}
	expectEqual(t, "the commits", slices.Sorted(slices.Values(commits)), slices.Sorted(slices.Values(want)))
	expectEqual(t, "the last commit", commits[len(commits)-1], outer)

	var images []string
	for _, e := range root.To.CarvelImages() {
		images = append(images, e.Image.Image)
	}
	expectEqual(t, "the listed images", images, []string{inner, listed})
}

func TestACarvelBundleNeedsEveryPlatformOfWhatItLists(t *testing.T) {
	m := newMemory(t)
	index := m.add("", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x"))
	m.addCarvelBundle("a.example/app", "a.example/app@"+index.Digest().String())
	filter := forPlatforms(t, "linux/amd64")
	expectVerdicts(t, m.missing(filter, imageRoot(app)))

	delete(m.blobs, index.Children[1].Layers[0].Digest())
	expectVerdicts(t, m.missing(filter, imageRoot(app)), "failure notStored")
}

func TestWhatANestedCarvelBundleLacksWithholdsAllAroundIt(t *testing.T) {
	m := newMemory(t)
	image := m.addImage(app)
	m.addCarvelBundle("a.example/outer", m.addCarvelBundle("a.example/inner", "a.example/app@"+image.Digest().String()))
	m.addChart("web")
	m.faults[image.Layers[0].Digest().String()] = errBusy

	root := chartRoot("web", pod("a.example/outer:1"))
	expectEqual(t, "the commits", m.copy(Filter{}, root).repos(), nil)
	expectFailure(t, root, "listed image a.example/app@")
}

func TestACarvelBundleThatListsWhatIsNotThereWithholdsItsChart(t *testing.T) {
	m := newMemory(t)
	image := m.addImage(app)
	m.addCarvelBundle("a.example/outer", "a.example/app@"+image.Digest().String())
	m.addChart("web")
	m.faults[image.Digest().String()] = errAbsent
	expectEqual(t, "the commits", m.copy(Filter{}, chartRoot("web", pod("a.example/outer:1"))).repos(), nil)
}

func TestACarvelBundlePastALimitOrWithNoListIsRefused(t *testing.T) {
	m := newMemory(t)
	walk := func() *Root {
		root := imageRoot(app)
		m.walk(Filter{}, root)
		return root
	}
	listed := "a.example/app@" + m.addImage(app).Digest().String()
	for range maxCarvelDepth {
		listed = m.addCarvelBundle("a.example/app", listed)
	}
	must(t, walk().Failure())
	m.addCarvelBundle("a.example/app", listed)
	expectFailure(t, walk(), "past the limits")

	var many []string
	for i := range maxCarvelImages + 1 {
		many = append(many, fmt.Sprintf("a.example/app@sha256:%064x", i))
	}
	m.addCarvelBundle("a.example/app", many...)
	roots := []*Root{imageRoot(app), imageRoot(app)}
	expectEqual(t, "the commits", m.copy(Filter{}, roots...).repos(), nil)
	for _, root := range roots {
		expectFailure(t, root, "past the limits")
	}

	m.add(app, upstream.Image{Labels: carvelLabel}.Build())
	expectFailure(t, walk(), "has no .imgpkg/images.yml")
}
