package render

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

// Part is the chart or one enabled dependency, as its own templates see it.
type Part struct {
	Path        string // "parent/charts/child"
	AppVersion  string
	Annotations map[string]string
	Values      map[string]any // without the sections of enabled dependencies
	Disabled    []string       // the keys of Values that belong to other dependencies

	chart *chart.Chart
}

// Parts returns the chart and its enabled dependencies, less the libraries.
func (c *Chart) Parts() ([]Part, error) {
	values, err := c.coalesced()
	if err != nil {
		return nil, err
	}
	all := parts(c.root, c.root.Name(), values)
	all[0].Disabled = slices.DeleteFunc(slices.Clone(c.declared), func(name string) bool {
		return holds(c.root.Dependencies(), name)
	})
	return all, nil
}

func parts(c *chart.Chart, path string, values map[string]any) []Part {
	own := maps.Clone(values)
	all := []Part{{Path: path, AppVersion: c.AppVersion(), Annotations: c.Metadata.Annotations, Values: own, chart: c}}
	for _, sub := range byName(c.Dependencies()) {
		section, _ := values[sub.Name()].(map[string]any)
		delete(own, sub.Name())
		if !engine.IsLibrary(sub) {
			all = append(all, parts(sub, path+"/charts/"+sub.Name(), section)...)
		}
	}
	return all
}

// Metadata returns the part's Chart.yaml, with its own name where Helm has put an alias.
func (p Part) Metadata() chart.Metadata {
	metadata := *p.chart.Metadata
	for _, file := range p.chart.Raw {
		var own chart.Metadata
		if file.Name == chartutil.ChartfileName && yaml.Unmarshal(file.Data, &own) == nil {
			metadata.Name = own.Name
		}
	}
	return metadata
}

// Mentions reports whether text stands in the part's own templates, CRDs or other files, whatever the values turn on.
func (p Part) Mentions(text string) bool {
	return slices.ContainsFunc(slices.Concat(p.chart.Templates, p.chart.Files), func(file *chart.File) bool {
		forPeople := strings.HasSuffix(file.Name, ".md") || strings.HasSuffix(file.Name, ".gotmpl")
		return !forPeople && bytes.Contains(file.Data, []byte(text))
	})
}
