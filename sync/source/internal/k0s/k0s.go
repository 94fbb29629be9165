package k0s

import (
	"cmp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

var configType = site.Type{Group: "k0s.k0sproject.io", Kind: "ClusterConfig"}

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{
	{Group: "helm.k0sproject.io", Kind: "Chart"}: readChart,
	configType: readConfig,
}

// extensions are in https://docs.k0sproject.io/stable/helm-charts/
type extensions struct {
	Repositories []repository `json:"repositories"`
	Charts       []chartSpec  `json:"charts"`
}

type repository struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// chartSpec is a Chart's, or an entry of a config. That spells chartname in lower case, and has name for releaseName.
type chartSpec struct {
	ChartName   string     `json:"chartName"`
	Name        string     `json:"name"`
	ReleaseName string     `json:"releaseName"`
	Version     string     `json:"version"`
	Namespace   string     `json:"namespace"`
	Values      string     `json:"values"`
	Repository  repository `json:"repository"`
}

func extensionsOf(config *site.Object) (helm extensions, err error) {
	err = site.Decode(config.Get("spec", "extensions", "helm"), &helm)
	return helm, err
}

func readConfig(s *site.Scope, o *site.Object) error {
	helm, err := extensionsOf(o)
	if err != nil {
		return err
	}
	return site.ReadEach(s, o.Origin, helm.Charts, func(c chartSpec) error { return c.install(s, o.Origin, helm.Repositories) })
}

func readChart(s *site.Scope, o *site.Object) error {
	var spec chartSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	spec.Name = o.Name
	configs, err := s.List(configType)
	if err != nil {
		return err
	}
	var repositories []repository
	for _, config := range configs {
		helm, _ := extensionsOf(config) // its own reader reports that
		repositories = append(repositories, helm.Repositories...)
	}
	return spec.install(s, o.Origin, repositories)
}

func (c chartSpec) install(s *site.Scope, at site.Origin, repositories []repository) error {
	chart, err := c.locate(repositories)
	if err != nil {
		return err
	}
	var values site.Values
	if err := values.MergeYAML("the values of its chart "+chart.Name, []byte(c.Values)); err != nil {
		return err
	}
	chart.Values = values.Documents()
	chart.Version = cmp.Or(c.Version, chart.Version)
	chart.Release = cmp.Or(c.ReleaseName, c.Name)
	chart.Namespace = c.Namespace
	return s.AddChart(at, chart)
}

func (c chartSpec) locate(repositories []repository) (site.Chart, error) {
	if strings.HasPrefix(c.ChartName, "oci://") {
		return site.ChartAt(c.ChartName), nil
	}
	alias, name, _ := strings.Cut(c.ChartName, "/")
	if c.Repository.URL != "" {
		return site.ChartIn(c.Repository.URL, cmp.Or(name, alias)), nil
	}
	for _, known := range repositories {
		if known.Name == alias {
			return site.ChartIn(known.URL, name), nil
		}
	}
	return site.Chart{}, problem.New(problem.Absent, "no source has the repository of its chart %s", c.ChartName).
		Fix("add the ClusterConfig that lists it to sources, or if it is a file on the node, list it under charts")
}
