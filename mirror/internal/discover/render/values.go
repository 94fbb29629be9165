package render

import (
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"
)

// mergeValues keeps nulls, which delete keys only when they meet the chart's defaults.
func (c *Chart) mergeValues(documents [][]byte) (map[string]any, error) {
	merged := map[string]any{}
	for i, document := range documents {
		var values map[string]any
		if err := yaml.Unmarshal(document, &values); err != nil {
			return nil, fmt.Errorf("values document %d is not a YAML mapping: %w", i+1, err)
		}
		merged = chartutil.MergeTables(c.reread(document, values), merged)
	}
	return merged, nil
}

// Part is the chart or one enabled dependency, as its own templates see it.
type Part struct {
	Path        string // "parent/charts/child"
	AppVersion  string
	Annotations map[string]string
	Values      map[string]any // without the sections of enabled dependencies
	Disabled    []string       // the keys of Values that belong to other dependencies
}

// Parts returns the chart and its enabled dependencies, less the libraries.
func (c *Chart) Parts() ([]Part, error) {
	values, err := chartutil.CoalesceValues(c.root, c.values)
	if err != nil {
		return nil, fmt.Errorf("the values do not fit the chart: %w", err)
	}
	all := parts(c.root, c.root.Name(), values)
	all[0].Disabled = slices.DeleteFunc(slices.Clone(c.declared), func(name string) bool { return holds(c.root.Dependencies(), name) })
	return all, nil
}

func parts(c *chart.Chart, path string, values map[string]any) []Part {
	own := maps.Clone(values)
	all := []Part{{Path: path, AppVersion: c.AppVersion(), Annotations: c.Metadata.Annotations, Values: own}}
	for _, sub := range byName(c.Dependencies()) {
		section, _ := values[sub.Name()].(map[string]any)
		delete(own, sub.Name())
		if !isLibrary(sub) {
			all = append(all, parts(sub, path+"/charts/"+sub.Name(), section)...)
		}
	}
	return all
}
