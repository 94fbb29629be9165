package sync

import (
	"context"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/cargo"
)

// Inventory is the file that says what a store holds and lacks, with its counts.
type Inventory struct {
	File   []byte `json:"file,omitempty"`
	Names  int    `json:"names"`
	Blobs  int    `json:"blobs"`
	Wanted int    `json:"wanted"`
}

// TakeInventory returns what the other side needs for [ExportOptions.For], with any wishes from [Wishes.List].
func TakeInventory(ctx context.Context, m *mirror.Mirror, wishes []Wish) (Inventory, error) {
	inv, err := cargo.Inventory(ctx, m)
	if err != nil {
		return Inventory{}, err
	}
	for _, wish := range wishes {
		inv.Wanted = append(inv.Wanted, wish.Wish)
	}
	return Inventory{File: inv.Encode(), Names: len(inv.Held), Blobs: len(inv.Blobs), Wanted: len(inv.Wanted)}, nil
}
