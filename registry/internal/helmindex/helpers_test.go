package helmindex

import (
	"iter"
	"maps"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/registry/store"
)

// offeredMetadata is an upstream's charts, by name.
type offeredMetadata map[string][]*chart.Metadata

func (offeredMetadata) Revision() string  { return "1" }
func (o offeredMetadata) Names() []string { return slices.Sorted(maps.Keys(o)) }

func (o offeredMetadata) Versions(name string) iter.Seq[*chart.Metadata] {
	return slices.Values(o[name])
}

func indexText(t testing.TB, folder string, source Source) []byte {
	t.Helper()
	index, err := NewCache().Get(folder, "", source, func(c *store.Chart) (*store.Chart, error) { return c, nil })
	if err != nil {
		t.Fatal(err)
	}
	return index.plain
}
