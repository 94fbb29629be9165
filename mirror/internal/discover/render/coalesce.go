package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"
)

// coalescedValues are the user's values over the defaults. Helm takes longer to work them out than most templates to run.
type coalescedValues struct {
	values       map[string]any
	placeholders []string // the keys that had one
}

// coalesced returns the user's values over the defaults, as a copy that templates may change.
func (c *Chart) coalesced() (chartutil.Values, error) {
	if c.merged.values == nil || !slices.Equal(c.merged.placeholders, c.unknown.placeholders()) {
		values, err := chartutil.CoalesceValues(c.root, c.unknown.addTo(c.values))
		if err != nil {
			return nil, fmt.Errorf("the values do not fit the chart: %s", c.given.Hide(err.Error()))
		}
		c.merged = coalescedValues{values, c.unknown.placeholders()}
	}
	return copies{}.ofMapping(c.merged.values), nil
}

// copies holds the copy of each mapping by the address of the original. Helm lets a chart and
// its subcharts share those under global, so that what one template sets there, the others see.
type copies map[uintptr]map[string]any

func (c copies) ofMapping(original map[string]any) map[string]any {
	address := reflect.ValueOf(original).Pointer()
	if copied, ok := c[address]; ok {
		return copied
	}
	copied := maps.Clone(original)
	c[address] = copied
	for key, value := range original {
		switch value.(type) {
		case map[string]any, []any:
			copied[key] = c.of(value)
		}
	}
	return copied
}

func (c copies) of(original any) any {
	switch original := original.(type) {
	case map[string]any:
		return c.ofMapping(original)
	case []any:
		items := slices.Clone(original)
		for i, item := range items {
			items[i] = c.of(item)
		}
		return items
	}
	return original
}
