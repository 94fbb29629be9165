package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/store"
)

// image adds one whose made-up digest reads as a name. It has the config "config" and one
// layer, which has its name.
func (m *memory) image(name, platform string) ocispec.Descriptor {
	desc := ocispec.Descriptor{Digest: digest.Digest(name)}
	m.manifests[desc.Digest] = &store.Manifest{
		Digest:    desc.Digest,
		MediaType: ocispec.MediaTypeImageManifest,
		Config:    &ocispec.Descriptor{Digest: "config"},
		Layers:    []ocispec.Descriptor{desc},
	}
	if platform != "" {
		parts := append(strings.Split(platform, "/"), "")
		desc.Platform = &ocispec.Platform{OS: parts[0], Architecture: parts[1], Variant: parts[2]}
	}
	return desc
}

func (m *memory) index(name string, children ...ocispec.Descriptor) ocispec.Descriptor {
	d := digest.Digest(name)
	m.manifests[d] = &store.Manifest{Digest: d, MediaType: ocispec.MediaTypeImageIndex, Children: children}
	return ocispec.Descriptor{Digest: d}
}

func (m *memory) load(top ocispec.Descriptor, wanted string) *Root {
	root := &Root{Edge: Edge{Repo: "app", Digest: top.Digest}}
	m.walk(forPlatforms(m.t, wanted), root)
	return root
}

func forPlatforms(t *testing.T, wanted string) Filter {
	parsed, err := platforms.ParseAll(strings.Fields(wanted))
	must(t, err)
	return Filter{Platforms: parsed}
}

func names(blobs []*Blob) string {
	var all []string
	for _, blob := range blobs {
		all = append(all, string(blob.Digest))
	}
	return strings.Join(all, " ")
}

func TestAFilterKeepsWhatContainerdWouldRun(t *testing.T) {
	m := newMemory(t)
	attestation := m.image("proof", "unknown/unknown")
	attestation.Annotations = map[string]string{"vnd.docker.reference.digest": "amd64"}
	inherited := m.index("nested", m.image("s390x", ""))
	inherited.Platform = &ocispec.Platform{OS: "linux", Architecture: "s390x"}
	full := m.index("full", m.image("amd64", "linux/amd64"), attestation, m.image("v8", "linux/arm64/v8"), m.image("v7", "linux/arm/v7"), inherited)
	arms := m.index("arms", m.image("v6", "linux/arm/v6"), m.image("v7", "linux/arm/v7"))
	bare := m.index("bare", m.image("arm64", "linux/arm64"), m.image("readme", ""))

	for _, tt := range []struct {
		top          ocispec.Descriptor
		wanted, want string
	}{
		{full, "", "config amd64 proof v8 v7 s390x"},
		{full, "linux/amd64", "config amd64 proof"},
		{full, "linux/amd64/v3", "config amd64 proof"},
		{full, "linux/arm64", "config v8"},
		{full, "linux/arm linux/s390x", "config v7 s390x"},
		{full, "linux/arm64 linux/riscv64", "config v8"},
		{arms, "linux/arm64", "config v7"},
		{bare, "linux/arm64/v8", "config arm64 readme"},
		{m.image("artifact", ""), "linux/amd64", "config artifact"},
		{arms, "linux/amd64", "it is built for linux/arm/v6, linux/arm/v7, not for linux/amd64; add one of its platforms to platforms"},
	} {
		root := m.load(tt.top, tt.wanted)
		got := names(root.To.AllWanted())
		if err := root.Failure(); err != nil {
			got = err.Error()
		}
		if got != tt.want {
			t.Errorf("%s for %q: got %q, want %q", tt.top.Digest, tt.wanted, got, tt.want)
		}
	}
}

func TestForeignLayersCountOnlyForWantedPlatforms(t *testing.T) {
	m := newMemory(t)
	top := m.index("top", m.image("linux", "linux/amd64"), m.image("windows", "windows/amd64"))
	m.manifests["windows"].Layers[0].URLs = []string{"https://layers.example/base"}

	root := m.load(top, "")
	expectEqual(t, "the blobs", names(root.To.AllWanted()), "config linux")
	expectVerdicts(t, root.Gaps(), "failure foreignLayer")
	if gaps := root.Gaps(); len(gaps) != 1 || !strings.Contains(gaps[0].Err.Error(), "foreign layer windows") {
		t.Errorf("the gaps are %v", gaps)
	}
	must(t, root.Failure()) // no sync could fetch it
	expectVerdicts(t, m.load(top, "linux/amd64").Gaps())
}

func TestChildrenComeBeforeParentsAndMayBeAbsent(t *testing.T) {
	m := newMemory(t)
	top := m.load(m.index("top", m.index("nested", m.image("a", "")), ocispec.Descriptor{Digest: "absent"}), "").To
	var order []digest.Digest
	for _, part := range top.Parts() {
		order = append(order, part.Digest)
	}
	expectEqual(t, "the order", order, []digest.Digest{"a", "nested", "absent", "top"})
	if absent := top.Children[1].To; absent.MediaType != "" || !errors.Is(absent.Err, store.ErrNotFound) {
		t.Errorf("the absent child is %+v", absent)
	}
}

func TestAnImageFailsWithAChildsError(t *testing.T) {
	m := newMemory(t)
	broken := errors.New("broken")
	m.faults["a"] = broken
	if err := m.load(m.index("top", m.image("a", "")), "").Failure(); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
}

func TestAnIndexPastALimitIsRefused(t *testing.T) {
	m := newMemory(t)
	nested := func(levels int) ocispec.Descriptor {
		top := m.image("a", "linux/amd64")
		for level := range levels {
			top = m.index(fmt.Sprint("level ", level), top)
		}
		return top
	}
	wide := func(count int) ocispec.Descriptor {
		return m.index(fmt.Sprint("wide ", count), slices.Repeat([]ocispec.Descriptor{m.image("a", "")}, count)...)
	}
	raw := make([]byte, maxManifestBytes/32)
	heavy := func(count int) ocispec.Descriptor {
		var children []ocispec.Descriptor
		for i := range count {
			child := m.image(fmt.Sprint("heavy ", i), "")
			m.manifests[child.Digest].Raw = raw
			children = append(children, child)
		}
		return m.index(fmt.Sprint(count, " heavy"), children...)
	}
	for _, top := range []ocispec.Descriptor{nested(maxIndexDepth), wide(maxManifests), heavy(32)} {
		must(t, m.load(top, "").Failure())
	}
	for _, top := range []ocispec.Descriptor{nested(maxIndexDepth + 1), wide(maxManifests + 1), heavy(33)} {
		expectFailure(t, m.load(top, ""), "past the limits")
	}
}

func TestALoneManifestTellsItsPlatformInItsConfig(t *testing.T) {
	m := newMemory(t)
	m.add("app:1", upstream.Image{Platform: "linux/s390x"}.Build())
	expectVerdicts(t, m.missing(forPlatforms(t, "linux/s390x"), imageRoot("app:1")))
	expectVerdicts(t, m.missing(forPlatforms(t, "linux/amd64"), imageRoot("app:1")), "failure absent")
}

func TestWhatAPlatformLacksCountsByWhetherItWasAskedFor(t *testing.T) {
	index := upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x")
	manifest := index.Children[1].Digest().String()
	layer := index.Children[1].Layers[0].Digest().String()
	for name, tt := range map[string]struct {
		wanted, lacks string
		fault         error
		want          []string
	}{
		"another's layer":                  {"linux/amd64", layer, store.ErrNotFound, nil},
		"another's manifest":               {"linux/amd64", manifest, store.ErrNotFound, []string{"failure notStored"}},
		"another's manifest, if absent":    {"linux/amd64", manifest, errAbsent, []string{"warning"}},
		"a named one's layer":              {"linux/s390x", layer, store.ErrNotFound, []string{"failure notStored"}},
		"a named one's absent manifest":    {"linux/s390x", manifest, errAbsent, []string{"failure absent"}},
		"any layer, with none named":       {"", layer, store.ErrNotFound, []string{"failure notStored"}},
		"an absent one, with none named":   {"", manifest, errAbsent, []string{"warning"}},
		"a failed fetch, with none named":  {"", manifest, errBusy, []string{"failure temporary"}},
		"an absent layer, with none named": {"", layer, errAbsent, []string{"warning"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMemory(t)
			m.add("app:1", index)
			m.faults[tt.lacks] = tt.fault
			expectVerdicts(t, m.missing(forPlatforms(t, tt.wanted), imageRoot("app:1")), tt.want...)
		})
	}
}

func TestAChildThatTheUpstreamLackedIsAWarningInTheStoreToo(t *testing.T) {
	m := newMemory(t)
	index := m.add("app:1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x"))
	child := index.Children[1].Digest()
	m.faults[child.String()] = errAbsent
	synced := imageRoot("app:1")
	expectEqual(t, "the commits", m.copy(Filter{}, synced).repos(), []string{"app", "app"})
	expectEqual(t, "the findings", synced.To.Findings().Absent, []digest.Digest{child})

	m.faults[child.String()] = store.ErrNotFound
	m.records[index.Digest()] = store.Record{Origin: store.Synced, Partial: true, Findings: synced.To.Findings()}
	expectVerdicts(t, m.missing(Filter{}, imageRoot("app:1")), "warning")
}

func TestAnUnselectedImageNeedsOnlyOneCompletePlatform(t *testing.T) {
	m := newMemory(t)
	index := m.add("app:1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x"))
	for i, want := range [][]string{nil, {"failure notStored"}} {
		child := index.Children[i]
		delete(m.blobs, child.Layers[0].Digest())
		m.records[child.Digest()] = store.Record{Origin: store.PulledThrough, Partial: true}
		root := imageRoot("app:1")
		root.Unselected = true
		expectVerdicts(t, m.missing(forPlatforms(t, "linux/amd64"), root), want...)
	}
}
