package graph

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// Part is one manifest of an image, as the index above it lists it.
type Part struct {
	*Node
	Platform *ocispec.Platform

	edge *Edge // nil for the top
}

// Parts returns n and all the manifests under it, children before their parent.
func (n *Node) Parts() []Part {
	var parts []Part
	descended := map[*Node]bool{}
	var visit func(Part)
	visit = func(p Part) {
		if len(p.Children) > 0 && !descended[p.Node] {
			descended[p.Node] = true
			for _, e := range p.Children {
				if e.To != nil {
					visit(Part{Node: e.To, Platform: cmp.Or(e.platform, p.Platform), edge: e})
				}
			}
		}
		parts = append(parts, p)
	}
	visit(Part{Node: n})
	return parts
}

// ForPlatform reports whether the part is an image for one platform, and not an index,
// an attestation or another artifact.
func (p Part) ForPlatform() bool {
	return p.Platform != nil && p.Platform.OS != "" && p.Platform.OS != "unknown" && !p.Index
}

// PlatformName returns the platform as people write it, or "".
func (p Part) PlatformName() string {
	if !p.ForPlatform() {
		return ""
	}
	return platforms.Format(*p.Platform)
}

// Attests returns the image that the part is BuildKit's attestation of, if it is one.
func (p Part) Attests() digest.Digest {
	if p.edge == nil || p.ForPlatform() {
		return ""
	}
	return p.edge.attests
}

// Images returns the parts of n that are images for one platform.
func (n *Node) Images() []Part {
	return slices.DeleteFunc(n.Parts(), func(p Part) bool { return !p.ForPlatform() })
}

// Skipped reports whether the platform filter leaves out n's layers.
func (n *Node) Skipped() bool { return n.layers == unneeded }

// choosePlatforms says of each part under e how much its manifest and its layers are needed.
func (g *Graph) choosePlatforms(e *Edge, config imageConfig) error {
	asStored := e.root.Unselected && e.Kind != CarvelImage || e.Kind == Referrer
	filtered := len(g.filter.Platforms) > 0 && !asStored && e.Kind != CarvelImage || g.filter.ForClient
	parts := e.To.Parts()
	if !e.To.Index {
		parts[0].Platform = config.platform // a lone manifest tells it only in its config
	}
	images := slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return !p.ForPlatform() })
	chosen := images
	if filtered {
		chosen = RunOn(g.filter.Platforms, images)
	}
	if len(chosen) == 0 && len(images) > 0 && !g.filter.ForClient {
		return builtForOthers(images, g.filter.Platforms)
	}
	skipped := skippedOf(images, chosen)
	// Where no platform was asked for by name, an index can do without one that the upstream lacks.
	sparse := g.filter.ForClient || !filtered && slices.ContainsFunc(images, func(p Part) bool { return p.Err == nil })

	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range parts {
		manifest := required
		layers := required
		switch named := filtered && p.ForPlatform(); {
		case skipped[p.Digest] || skipped[p.Attests()]:
			manifest = optional
			layers = unneeded
			if p.leftOut(asStored) || p.deferred() {
				manifest = unneeded
			}
		case !named && p.leftOut(asStored):
			manifest = unneeded
			layers = optional
		case !named && p.Record.Partial && !p.Index && (asStored || p.Record.Origin == store.Imported):
			layers = optional
		case sparse:
			manifest = optional
		}
		p.layers = max(p.layers, layers)
		if p.edge != nil {
			p.edge.need = max(p.edge.need, manifest)
		}
		e.To.onlyAsStored = e.To.onlyAsStored || layers == optional
	}
	return nil
}

// leftOut reports whether a child never came with its index, or came only in part, as with
// an archive of one platform or an image that was pulled through.
func (p Part) leftOut(asStored bool) bool {
	if p.edge == nil || p.Record.Origin == store.Imported { // one that was lost has left its record behind
		return false
	}
	if !errors.Is(p.Err, store.ErrNotFound) {
		return asStored && p.Record.Partial
	}
	index := p.edge.From.Record
	return index.Partial && (asStored || index.Origin == store.Imported) && !slices.Contains(index.Absent, p.Digest)
}

// wantedParts returns the parts of n that can be had, and are not skipped.
func (g *Graph) wantedParts(n *Node) []Part {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(n.Parts(), func(p Part) bool { return p.Err != nil || p.Skipped() })
}

func builtForOthers(images []Part, wanted []ocispec.Platform) error {
	var has, wants []string
	for _, image := range images {
		has = append(has, image.PlatformName())
	}
	for _, platform := range wanted {
		wants = append(wants, platforms.Format(platform))
	}
	list := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	return problem.New(problem.Absent, "it is built for %s, not for %s", list(has), list(wants)).Fix("add one of its platforms to platforms")
}

// RunOn returns those of images that the platforms would run.
func RunOn(wanted []ocispec.Platform, images []Part) (chosen []Part) {
	for _, platform := range wanted {
		chosen = append(chosen, runOn(platform, images)...)
	}
	return chosen
}

// runOn returns the images built for platform, or else the one that containerd would
// settle for there, such as arm/v7 on arm64.
func runOn(platform ocispec.Platform, images []Part) []Part {
	exact := platforms.NewMatcher(platform)
	compatible := platforms.Only(platform)
	var matches, best []Part
	for _, image := range images {
		switch p := *image.Platform; {
		case exact.Match(p):
			matches = append(matches, image)
		case compatible.Match(p) && (best == nil || compatible.Less(p, *best[0].Platform)):
			best = []Part{image}
		}
	}
	if len(matches) == 0 {
		return best
	}
	return matches
}
