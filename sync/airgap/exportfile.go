package airgap

import (
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// fileNeeds returns what the other side is to know of a file with these roots, or nil to have it search the file itself.
func fileNeeds(name naming.File, roots, all []*graph.Root) *store.Needs {
	configured := func(root *graph.Root) bool {
		return root.By != selection.ByImport && root.By != byMiss && !root.Incidental
	}
	if slices.ContainsFunc(roots, configured) {
		needs := selection.NamedIn(name, all)
		needs.Rendered = true
		return &needs
	}
	for _, root := range roots {
		if root.Needs.Known() && root.Unknown == nil {
			return &root.Needs
		}
	}
	return nil
}
