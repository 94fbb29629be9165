package sbom

import (
	"bytes"
	"maps"
	"slices"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// Bundle is what an SBOM describes.
type Bundle struct {
	Digest digest.Digest
	Record *bundle.Record
	// Items has one for each of the record's manifests, in their order.
	Items []Item
}

// Item is one manifest of a bundle.
type Item struct {
	bundle.Manifest
	Node *graph.Node
	// Version is set for a chart.
	Version string
	// Files are the manifests and blobs that it is made of. A delta leaves some out.
	Files []digest.Digest
}

// bundleRef has no "@", so no item's is the same.
const bundleRef = "bundle"

// Encode returns the SBOM as JSON, in version 1.6 of CycloneDX, which more tools read than 1.7.
func Encode(b Bundle) ([]byte, error) {
	index := newIndex(b)
	top := index.needsOfBundle()
	components := []cdx.Component{}
	all := []needs{top}
	for _, it := range b.Items {
		needs := index.needsOf(it)
		components = append(components, index.component(it, needs))
		all = append(all, needs)
	}
	bom := cdx.NewBOM()
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceURL, []byte("atoll:bundle:"+b.Digest)).URN()
	bom.Metadata = metadata(b, top)
	bom.Components = &components
	bom.Dependencies = dependencies(all)
	bom.Compositions = compositions(all)
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

// metadata has neither a time nor Atoll's version, since the bundle has neither.
func metadata(b Bundle, top needs) *cdx.Metadata {
	var notes properties
	notes.add("platform", b.Record.Platforms...)
	notes.addGaps(top)
	return &cdx.Metadata{
		Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "atoll"}}},
		Component: &cdx.Component{
			BOMRef:     bundleRef,
			Type:       cdx.ComponentTypeFile,
			Name:       "atoll-bundle",
			Version:    b.Digest.String(),
			Properties: notes.list(),
		},
	}
}

func dependencies(all []needs) *[]cdx.Dependency {
	var list []cdx.Dependency
	for _, n := range all {
		list = append(list, cdx.Dependency{Ref: n.ref, Dependencies: new(slices.Sorted(maps.Keys(n.on)))})
	}
	return &list
}

// compositions says that all of the bundle is listed, and whose dependencies are known not to be.
func compositions(all []needs) *[]cdx.Composition {
	var incomplete, unknown []cdx.BOMReference
	for _, n := range all {
		if len(n.missing) > 0 {
			incomplete = append(incomplete, cdx.BOMReference(n.ref))
		} else if len(n.unknown) > 0 {
			unknown = append(unknown, cdx.BOMReference(n.ref))
		}
	}
	list := []cdx.Composition{{Aggregate: cdx.CompositionAggregateComplete, Assemblies: &[]cdx.BOMReference{bundleRef}}}
	if len(incomplete) > 0 {
		list = append(list, cdx.Composition{Aggregate: cdx.CompositionAggregateIncomplete, Dependencies: &incomplete})
	}
	if len(unknown) > 0 {
		list = append(list, cdx.Composition{Aggregate: cdx.CompositionAggregateUnknown, Dependencies: &unknown})
	}
	return &list
}

// properties are what CycloneDX has no field for.
type properties []cdx.Property

func (p *properties) add(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			*p = append(*p, cdx.Property{Name: "atoll:" + name, Value: value})
		}
	}
}

func (p *properties) addGaps(n needs) {
	p.add("missing", slices.Compact(slices.Sorted(slices.Values(n.missing)))...)
	p.add("unknown", slices.Compact(slices.Sorted(slices.Values(n.unknown)))...)
}

func (p *properties) list() *[]cdx.Property {
	if len(*p) == 0 {
		return nil
	}
	return (*[]cdx.Property)(p)
}
