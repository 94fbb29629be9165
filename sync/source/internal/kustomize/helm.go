package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// chart is an entry of helmCharts. The site renders it later, so it gathers the overlays on its way to the top.
type chart struct {
	site.Chart
	at site.Origin
}

func (l *loader) addChart(at site.Origin, globals *types.HelmGlobals, entry types.HelmChart) {
	if entry.Name == "" {
		l.leaveOut(at, problem.New("", "its chart has no name").Fix("give it one"))
		return
	}
	c := chart{at: at}
	c.Rendering = mirror.Rendering{Release: entry.ReleaseName, Namespace: entry.Namespace, KubeVersion: entry.KubeVersion}
	folder := l.dir.Join(chartFolder(globals, entry))
	folder.Use()
	// The folder of a chart with a version is mostly a cache of one machine, and the site will pull that version.
	if entry.Repo == "" || entry.Version == "" && folder.IsDir() {
		c.Local = folder
	} else {
		c.Repo = strings.TrimSuffix(entry.Repo, "/")
		c.Name = entry.Name
		c.Version = entry.Version
	}
	l.loadValues(&c, entry)
	l.grow(size{objects: 1})
	l.add(at, func(s *set) error {
		own := c
		s.charts = append(s.charts, &own)
		return nil
	})
}

func (l *loader) loadValues(c *chart, entry types.HelmChart) {
	var main, additional site.Values
	if len(entry.ValuesInline) > 0 {
		l.report(c.at, l.mergeInline(c, &main, entry))
	} else if entry.ValuesFile != "" {
		l.mergeValuesFile(c.at, &main, entry.ValuesFile)
	}
	for _, name := range entry.AdditionalValuesFiles {
		l.mergeValuesFile(c.at, &additional, name)
	}
	c.Values = slices.Concat(main.Documents(), additional.Documents())
}

func (l *loader) mergeValuesFile(at site.Origin, values *site.Values, name string) {
	file, err := l.openValues(at, name)
	if site.IsEncrypted(file.text) {
		file.text = withPlaceholders(name, file)
	}
	if err == nil {
		err = values.MergeYAML(file.origin.File, file.text)
	}
	l.report(file.errorOrigin(at), err)
}

// mergeInline joins valuesInline and valuesFile as kustomize does, where a null does not reach Helm.
func (l *loader) mergeInline(c *chart, values *site.Values, entry types.HelmChart) error {
	over := entry.ValuesInline
	var base map[string]any
	switch entry.ValuesMerge {
	case "replace":
		values.Merge(over)
		return nil
	case "", "override":
		base = l.valuesIn(c.at, entry.ValuesFile)
	case "merge":
		base = over
		over = l.valuesIn(c.at, entry.ValuesFile)
		if entry.ValuesFile == "" { // it is then the chart's own
			c.ValuesFiles = []mirror.ValuesFile{{Name: "values.yaml", Before: 1, Optional: true}}
		}
	default:
		return problem.New("", "its valuesMerge is not merge, override or replace").Fix("correct it")
	}
	var fields map[string]any
	err := catchPanic(func() error {
		joined, err := merge2.Merge(kyaml.NewRNode(toNode(over)), kyaml.NewRNode(toNode(base)), kyaml.MergeOptions{})
		if err != nil {
			return err
		}
		return fromNode(joined.YNode(), &fields)
	})
	values.Merge(fields)
	return explain("its valuesInline cannot be merged with its valuesFile", err)
}

func (l *loader) valuesIn(at site.Origin, name string) map[string]any {
	d, _ := l.decode(at, name, "")
	if len(d.documents) == 0 {
		return nil
	}
	fields, ok := d.documents[0].(map[string]any)
	if !ok {
		l.report(at, problem.New("", `its valuesFile is not "key: value" lines`).Fix("correct it"))
	}
	return fields
}

// overlayCharts is the step that ends a run of transformers, and hands what they did to the charts so far.
func (s *set) overlayCharts() error {
	overlay := s.forCharts
	s.forCharts = types.Kustomization{}
	if len(s.charts) == 0 || overlay.CheckEmpty() != nil {
		return nil //nolint:nilerr // an empty one is no mistake here
	}
	text := overlayText(overlay)
	for _, c := range s.charts {
		c.Namespace = cmp.Or(c.Namespace, overlay.Namespace)
		c.Overlays = append(c.Overlays, text)
	}
	return nil
}

func (s *set) addCharts() {
	for _, c := range s.charts {
		s.report(c.at, s.scope.AddChart(c.at, c.Chart))
	}
}
