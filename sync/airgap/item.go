package airgap

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
)

// item is a chart, an image or a signature, with all that lies under it. An inventory and an
// export see the store as the same items, so that both sides agree on what is already there.
type item struct {
	*graph.Node
	chart *store.ChartRecord
}

// parts returns the manifests that can travel, each once and sorted.
func (it item) parts() []graph.Part {
	parts := slices.DeleteFunc(it.Parts(), func(p graph.Part) bool { return !p.Copyable() })
	slices.SortFunc(parts, func(a, b graph.Part) int { return a.Compare(b.Ref) })
	return slices.CompactFunc(parts, func(a, b graph.Part) bool { return a.Node == b.Node })
}

// files returns the item's manifests and blobs.
func (it item) files() map[digest.Digest]storedBytes {
	files := map[digest.Digest]storedBytes{}
	for _, part := range it.parts() {
		files[part.Digest] = storedBytes{store.AnyRepo, part.Size}
		for _, blob := range part.Wanted() {
			files[blob.Digest] = storedBytes{it.Repo, blob.Size}
		}
	}
	return files
}

// stateLength is how many hex digits of an item's state are kept.
const stateLength = 16

// state sums up what two stores may differ in when both have the item's digest: which of
// its parts they serve, and what they have recorded of a mirrored chart.
func (it item) state() string {
	state := digest.Canonical.Digester()
	for _, part := range it.parts() {
		var blobs []digest.Digest
		for _, blob := range part.Wanted() {
			blobs = append(blobs, blob.Digest)
		}
		slices.Sort(blobs)
		fmt.Fprintln(state.Hash(), part.Digest, slices.Compact(blobs))
	}
	var chart *store.ChartRecord
	if it.chart != nil && it.chart.Repository != "" {
		chart = new(*it.chart)
		chart.Needs = store.Needs{Images: slices.Clone(chart.Images)}
		for i := range chart.Images {
			chart.Images[i].Screened = false // which rules found an image is no reason to send its chart again
		}
	}
	_ = json.NewEncoder(state.Hash()).Encode(chart) // it was read from JSON
	return state.Digest().Encoded()[:stateLength]
}

// held returns the item as an inventory lists it: once for each tag, or once with none.
func (it item) held() (held []inventory.Held) {
	tags := it.Tags
	if len(tags) == 0 {
		tags = []store.Tag{{}}
	}
	state := it.state()
	for _, tag := range tags {
		h := inventory.Held{Chart: it.Archive != nil, Repo: it.Repo, Tag: tag.Name, Digest: it.Digest, State: state}
		if it.File != nil && tag.Name == it.File.Name.Tag() {
			h.File = it.File.Name.String()
		}
		held = append(held, h)
	}
	return held
}

// nameOf returns REPO:TAG, or REPO@DIGEST if there is no tag.
func nameOf(repo, tag string, d digest.Digest) string {
	return inventory.ManifestMiss(repo, cmp.Or(tag, d.String())).Name
}
