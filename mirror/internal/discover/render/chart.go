// Package render turns a chart archive into manifests as `helm template`
// does. It uses no cluster, no DNS and no values schema. It does not
// bound time or memory: call it in a sandbox.
package render

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// Chart is a chart with its enabled dependencies and the user's values.
type Chart struct {
	root     *chart.Chart
	values   map[string]any
	given    *given.Values
	kube     kubeVersion
	declared []string // the names of the root's dependencies, enabled or not

	unknown *unknownValues // nil if the values are complete

	helm      engine.Helm
	ambiguous bool
	templates *engine.Templates
	install   *engine.Input       // of the first render
	texts     [][]byte            // all that may run as a template
	compared  map[string][]string // by a namespace or a release's name, what the templates compared it with
}

// Load reads a chart archive. Subcharts stand in for the dependencies that it does not vendor.
func Load(archive []byte, subcharts [][]byte, values Values, kubeVersion string, helm engine.Helm) (*Chart, error) {
	kube, err := parseKubeVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	c := &Chart{kube: kube, helm: helm, compared: map[string][]string{}}
	root, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("not a chart archive that Helm can load: %w", err)
	}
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
	spares, err := loadSpares(subcharts)
	if err != nil {
		return nil, err
	}
	if err := spares.supply(root); err != nil {
		return nil, err
	}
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
		c.unknown = &unknownValues{vars: values.Vars, hopeless: map[string]bool{}}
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
	return c, nil
}

// templateTexts has values and files too, since tpl makes templates of them.
func (c *Chart) templateTexts() [][]byte {
	texts := [][]byte{fmt.Append(nil, c.values)}
	for _, member := range withDependencies(c.root) {
		texts = append(texts, fmt.Append(nil, member.Values))
		for _, file := range slices.Concat(member.Templates, member.Files) {
			if !strings.HasPrefix(file.Name, "crds/") {
				texts = append(texts, file.Data)
			}
		}
	}
	return texts
}

// mentions reports whether a template may use any of words.
func (c *Chart) mentions(words ...string) bool {
	return slices.ContainsFunc(c.texts, func(text []byte) bool {
		return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
	})
}

// matches reports whether a template may have pattern. Only lines with word are tried, since patterns are slow.
func (c *Chart) matches(word string, pattern *regexp.Regexp) bool {
	for _, text := range c.texts {
		for line := range bytes.Lines(text) {
			if bytes.Contains(line, []byte(word)) && pattern.Match(line) {
				return true
			}
		}
	}
	return false
}

// Given returns the user's values, which nothing that is said of the chart may repeat.
func (c *Chart) Given() *given.Values { return c.given }

func holds(charts []*chart.Chart, name string) bool {
	return slices.ContainsFunc(charts, func(c *chart.Chart) bool { return c.Name() == name })
}

// withDependencies returns c and its enabled dependencies at every depth, parents first.
func withDependencies(c *chart.Chart) []*chart.Chart {
	all := []*chart.Chart{c}
	for _, sub := range byName(c.Dependencies()) {
		all = append(all, withDependencies(sub)...)
	}
	return all
}

// byName orders subcharts, which Helm loads in the order of a map.
func byName(charts []*chart.Chart) []*chart.Chart {
	return slices.SortedStableFunc(slices.Values(charts), func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) })
}

// IsLibrary reports whether the chart only lends templates to others.
func (c *Chart) IsLibrary() bool { return engine.IsLibrary(c.root) }

// Missing names the enabled dependencies, at any depth, that were neither vendored nor supplied.
func (c *Chart) Missing() []string {
	var missing []string
	for _, parent := range withDependencies(c.root) {
		for _, dependency := range parent.Metadata.Dependencies {
			if !holds(parent.Dependencies(), dependency.Name) {
				missing = append(missing, dependency.Name+" of "+parent.Name())
			}
		}
	}
	return missing
}
