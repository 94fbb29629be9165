package maintain

import (
	"context"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Needs tells what the store's records do not: who wants what, and what a pushed chart needs.
type Needs struct {
	// Selected is what the config asks for. It stays, with all that it needs.
	Selected []*graph.Root
	// Others are wanted too, but a person may remove them by name.
	Others []*graph.Root
	// Source is the store, as a source that may know more than its records.
	Source graph.Source
	Filter graph.Filter
	// Doubtful means that the config's sources may ask for more than Selected.
	Doubtful bool

	// The rest may be nil. ImmutableTags is [config.Config.ImmutableTags].
	ImmutableTags func(repo string) func(tag string) bool
	// Discover returns a root with the needs of a chart or a plain file that has none among the others.
	// anyTagOf holds the images whose tags the chart leaves to the values of whoever installs it.
	Discover func(context.Context, *graph.Node) (root *graph.Root, anyTagOf []store.NeededImage)
	// CheckSignatures notes who has signed each node, or why it is withheld.
	CheckSignatures func(context.Context, *graph.Graph) error
}

// wanted returns the nodes of Others.
func (needs Needs) wanted() map[*graph.Node]bool {
	wanted := map[*graph.Node]bool{}
	for _, root := range needs.Others {
		wanted[root.To] = true
	}
	return wanted
}

// recordedAsWanted reports whether n's record says that it did not come only for something else.
func recordedAsWanted(n *graph.Node) bool {
	return n.Record.Origin == store.Pushed || n.Record.Needs().Known() && n.Record.Origin != store.Imported
}

// ownParts is enough of a walk to know every blob that is in use.
func ownParts(s *store.Store) Needs {
	return Needs{Source: graph.Stored(s), Filter: graph.Only(graph.Child)}
}

// recorded is the walk that tells what a fault affects.
func recorded(s *store.Store) Needs { return Needs{Source: graph.Stored(s)} }
