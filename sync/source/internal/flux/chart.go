package flux

import (
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// ChartSpec is that of a HelmChart: https://fluxcd.io/flux/components/source/helmcharts/
type ChartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                SourceRef `json:"sourceRef"`
	ValuesFile               string    `json:"valuesFile"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
}

// Resolve returns the chart that an object in namespace means.
func (c ChartSpec) Resolve(s *site.Scope, namespace string) (site.Chart, error) {
	chart, err := c.resolve(s, c.SourceRef.In(namespace))
	if err != nil {
		return chart, fmt.Errorf("chart %s: %w", site.Readable(strings.TrimSpace(c.Chart+" "+c.Version)), err)
	}
	return chart, nil
}

func (c ChartSpec) resolve(s *site.Scope, source SourceRef) (site.Chart, error) {
	if source.Kind != HelmRepository {
		top, err := source.top(s)
		if err != nil {
			return site.Chart{}, err
		}
		return c.inFiles(top)
	}
	repository, err := s.Find(source.Ref())
	if err != nil {
		return site.Chart{}, err
	}
	return c.InRepository(repository.String("spec", "url")), nil
}

// InRepository returns the chart as the HelmRepository with a URL has it.
func (c ChartSpec) InRepository(url string) site.Chart {
	chart := site.ChartIn(url, c.Chart)
	chart.Version = c.Version
	for _, name := range c.valuesFiles() {
		chart.ValuesFiles = append(chart.ValuesFiles, mirror.ValuesFile{Name: name, Default: true, Optional: c.IgnoreMissingValuesFiles})
	}
	return chart
}

func (c ChartSpec) valuesFiles() (names []string) {
	for _, name := range slices.Concat([]string{c.ValuesFile}, c.ValuesFiles) {
		if name != "" {
			names = append(names, fromRoot(name))
		}
	}
	return names
}

// inFiles returns a chart in Git. Its values files may lie outside it, so they are read here.
// Those inside are also named, so that they take the place of its values.yaml.
func (c ChartSpec) inFiles(top tree.Path) (chart site.Chart, err error) {
	chart.Local, err = within(top, c.Chart)
	if err != nil {
		return chart, err
	}
	var values site.Values
	for _, name := range c.valuesFiles() {
		file := top.Join(name)
		if c.IgnoreMissingValuesFiles && file.IsAbsent() {
			continue
		}
		if err := values.MergeFile(file); err != nil {
			return chart, err
		}
		if file.Within(chart.Local) { // .helmignore may leave it out
			chart.ValuesFiles = append(chart.ValuesFiles, mirror.ValuesFile{Name: file.From(chart.Local), Default: true, Optional: true})
		}
	}
	chart.Values = values.Documents()
	return chart, nil
}

// Chart returns the chart that a chartRef names.
func (r SourceRef) Chart(s *site.Scope) (site.Chart, error) {
	o, err := s.Find(r.Ref())
	if err != nil {
		return site.Chart{}, fmt.Errorf("its chart: %w", err)
	}
	switch r.Kind {
	case OCIRepository:
		artifact, err := artifactOf(o)
		return chartOfArtifact(artifact), err
	case helmChart:
		return chartOf(s, o)
	case externalArtifact:
		top, err := r.top(s)
		if err != nil {
			return site.Chart{}, err
		}
		return site.Chart{Local: site.UnpackedChart(top)}, nil
	}
	return site.Chart{}, problem.New("", "its chartRef is to a %s", r.Kind).Fix("name an OCIRepository, a HelmChart or an ExternalArtifact")
}

func chartOf(s *site.Scope, o *site.Object) (site.Chart, error) {
	var spec ChartSpec
	if err := decodeSource(o, &spec); err != nil {
		return site.Chart{}, err
	}
	return spec.Resolve(s, o.Namespace)
}

// readHelmChart lists a HelmChart that nothing uses, since Flux fetches it all the same.
func readHelmChart(s *site.Scope, o *site.Object) error {
	unused, err := s.Unused(o)
	if !unused {
		return err
	}
	chart, err := chartOf(s, o)
	if err != nil {
		return err
	}
	chart.Uninstalled = true
	return s.AddChart(o.Origin, chart)
}
