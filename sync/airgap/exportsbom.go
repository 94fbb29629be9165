package airgap

import (
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/airgap/internal/sbom"
)

// sbom describes the bundle that has this record, whose digest is d.
func (p *exportPlan) sbom(record *bundle.Record, d digest.Digest) ([]byte, error) {
	described := sbom.Bundle{Digest: d, Record: record}
	for _, m := range record.Manifests {
		n := p.graph.Node(m.Ref())
		it := sbom.Item{Manifest: m, Node: n, Files: slices.Collect(maps.Keys(item{Node: n}.files()))}
		if n.Archive != nil {
			it.Version = store.Record{Chart: m.Chart}.VersionUnder(m.TagNames(), p.versions[n])
		}
		described.Items = append(described.Items, it)
	}
	return sbom.Encode(described)
}
