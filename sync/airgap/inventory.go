package airgap

import (
	"cmp"
	"context"
	"time"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
)

// Inventory is the file that says what a store holds and lacks, with its counts.
type Inventory struct {
	File   []byte `json:"file,omitempty"`
	Names  int    `json:"names"`
	Blobs  int    `json:"blobs"`
	Wanted int    `json:"wanted"`
}

// TakeInventory returns what the other side needs for [ExportOptions.For], with any misses from
// [Misses.List]. It goes by the store's files and not by its caches, and leaves out blobs that
// no manifest uses, since the collector may take those at any time.
func TakeInventory(ctx context.Context, s *store.Store, misses []Miss) (Inventory, error) {
	began := time.Now()
	inv := inventory.New()
	s.Reread()
	err := graph.EachTop(ctx, s, func(tops []*graph.Root) error {
		g, err := graph.Walk(ctx, graph.Stored(s), tops, graph.Only(graph.Child))
		if err != nil {
			return err
		}
		if err := g.Check(ctx, graph.Served(s)); err != nil {
			return err
		}
		for _, top := range tops {
			if top.To != nil {
				addToInventory(inv, top)
			}
		}
		return nil
	})
	err = cmp.Or(err, s.UnavailableSince(began))
	if err != nil {
		return Inventory{}, err
	}
	for _, miss := range misses {
		inv.Wanted = append(inv.Wanted, miss.Miss)
	}
	return Inventory{File: inv.Encode(), Names: len(inv.Held), Blobs: len(inv.Blobs), Wanted: len(inv.Wanted)}, nil
}

// addToInventory adds a top-level manifest and its blobs. It leaves out what is lost or damaged, so that the next
// bundle brings it again.
func addToInventory(inv *inventory.Inventory, top *graph.Root) {
	for _, part := range top.To.Parts() {
		if part.Err == nil {
			inv.Blobs[part.Digest] = true
		}
		for _, blob := range part.Blobs {
			if blob.Err == nil {
				inv.Blobs[blob.Digest] = true
			}
		}
	}
	if top.Fault() == nil {
		for _, held := range (item{top.To, top.To.ChartRecord()}).held() {
			inv.Held[held] = true
		}
	}
}
