package render

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// Chart is a chart with its enabled dependencies and the user's values.
type Chart struct {
	loader   *Loader
	root     *chart.Chart
	values   map[string]any
	merged   coalescedValues
	given    *given.Values
	kube     kubeVersion
	declared []string // the names of the root's dependencies, enabled or not

	unknown *unknownValues // nil if the values are complete

	helm      engine.Helm
	ambiguous bool
	templates *engine.Templates
	install   *engine.Input // of the first render
	texts     [][]byte      // all that may run as a template
	upgrades  []int
	compared  map[string][]string // by a namespace or a release's name, what the templates compared it with
}

// templateTexts has values and files too, since tpl makes templates of them.
func (c *Chart) templateTexts() [][]byte {
	texts := [][]byte{appendStrings(nil, c.values)}
	for _, member := range withDependencies(c.root) {
		texts = append(texts, appendStrings(nil, member.Values))
		for _, file := range slices.Concat(member.Templates, member.Files) {
			if !strings.HasPrefix(file.Name, "crds/") {
				texts = append(texts, file.Data)
			}
		}
	}
	return texts
}

// appendStrings appends each key and each string in value as a line.
func appendStrings(text []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		text = append(text, value...)
		text = append(text, '\n')
	case []any:
		for _, item := range value {
			text = appendStrings(text, item)
		}
	case map[string]any:
		for key, field := range value {
			text = appendStrings(text, key)
			text = appendStrings(text, field)
		}
	}
	return text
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
		if !bytes.Contains(text, []byte(word)) {
			continue
		}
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
	return slices.SortedStableFunc(slices.Values(charts), func(a, b *chart.Chart) int {
		return strings.Compare(a.Name(), b.Name())
	})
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
