package render

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// Loader loads one chart for any values and version of Helm. It unpacks and parses the chart only once.
type Loader struct {
	archives       [][]byte
	root           func() (*chart.Chart, error)
	suppliedCharts func() (suppliedCharts, error)
	crds           map[*chart.File]string
	templates      *engine.Templates // the latest for Helm 3, which serve for Helm 4 too
}

// NewLoader returns that of a chart archive. Subcharts stand in for the dependencies that it does not vendor.
func NewLoader(archive []byte, subcharts [][]byte) *Loader {
	return &Loader{
		archives:       append([][]byte{archive}, subcharts...),
		root:           sync.OnceValues(func() (*chart.Chart, error) { return loader.LoadArchive(bytes.NewReader(archive)) }),
		suppliedCharts: sync.OnceValues(func() (suppliedCharts, error) { return loadSupplied(subcharts) }),
		crds:           map[*chart.File]string{},
	}
}

// For returns l if it is the loader of these archives, and else a new one. l may be nil.
func (l *Loader) For(archive []byte, subcharts [][]byte) *Loader {
	if l != nil && bytes.Equal(l.archives[0], archive) && slices.EqualFunc(l.archives[1:], subcharts, bytes.Equal) {
		return l
	}
	return NewLoader(archive, subcharts)
}

// Load returns the chart with the user's values.
func (l *Loader) Load(values Values, kubeVersion string, helm engine.Helm) (*Chart, error) {
	kube, err := parseKubeVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	c := &Chart{loader: l, kube: kube, helm: helm, compared: map[string][]string{}}
	unpacked, err := l.root()
	if err != nil {
		return nil, fmt.Errorf("not a chart archive that Helm can load: %w", err)
	}
	root := clone(unpacked)
	c.root = root
	c.values, err = c.mergeValues(values)
	if err != nil {
		return nil, err
	}
	if c.IsLibrary() {
		return c, nil
	}
	if wanted := root.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, kube.helm.Version) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, not %s; set `kubeVersion` or --kube-version to your cluster's version", wanted, kube.helm.Version)
	}
	suppliedCharts, err := l.suppliedCharts()
	if err != nil {
		return nil, err
	}
	suppliedCharts.supply(root)
	var files [][]byte
	for _, member := range withDependencies(root) {
		c.rereadDefaults(member)
		for _, file := range member.Raw {
			files = append(files, []byte(file.Name), file.Data)
		}
	}
	if err := c.replaceDefaults(values.Files); err != nil {
		return nil, err
	}
	c.given = given.New(c.values, files, values.private()...)
	if values.Incomplete {
		c.unknown = &unknownValues{vars: values.Vars, unfixable: map[string]bool{}}
	}
	for _, dependency := range root.Metadata.Dependencies {
		c.declared = append(c.declared, dependency.Name, dependency.Alias)
	}
	c.separateAliases(root)
	if err := chartutil.ProcessDependenciesWithMerge(root, c.values); err != nil {
		return nil, fmt.Errorf("the values do not fit the chart's dependencies: %s", c.given.Hide(err.Error()))
	}
	c.dropNullDefaults(root, c.values)
	c.texts = c.templateTexts()
	c.upgrades = c.findUpgrades()
	return c, nil
}
