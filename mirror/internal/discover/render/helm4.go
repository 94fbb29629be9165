package render

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"reflect"
	"regexp"
	"runtime"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

// Charts are loaded by Helm 3's library. This file makes up for what Helm 4 does in another way.

// Helm 4 has no limit for one file, and operators' CRDs do pass Helm 3's.
func init() { loader.MaxDecompressedFileSize = loader.MaxDecompressedChartSize }

// Ambiguous reports whether Helm 4 may render the chart otherwise than Helm 3, if both do.
func (c *Chart) Ambiguous() bool {
	return c.ambiguous || c.mentions(engine.OnlyInHelm4()...) || c.mentions(".HelmVersion") || c.matches(".Chart", wholeChart)
}

// wholeChart matches a use of .Chart that shows whether it is a struct or a mapping.
var wholeChart = regexp.MustCompile(`(to(Yaml|Json)\w*|kind(Of|Is "\w+")) +\$?\.Chart[ )}|]|\.Chart *\| *(to(Yaml|Json)|kind)`)

// helm4Build is .Capabilities.HelmVersion.
type helm4Build struct {
	Version           string `json:"version"`
	GitCommit         string `json:"git_commit,omitempty"`
	GitTreeState      string `json:"git_tree_state,omitempty"`
	GoVersion         string `json:"go_version"`
	KubeClientVersion string `json:"kube_client_version"`
}

func (c *Chart) helmVersion() any {
	if c.helm == engine.Helm3 {
		return chartutil.DefaultCapabilities.HelmVersion
	}
	return helm4Build{Version: "v4.3", GoVersion: runtime.Version(), KubeClientVersion: "v1.37"}
}

// rereadDefaults gives a chart its own values as c's version of Helm has them.
func (c *Chart) rereadDefaults(member *chart.Chart) {
	for _, file := range member.Raw {
		if file.Name == "values.yaml" {
			member.Values = c.reread(file.Data, member.Values)
		}
	}
}

// reread returns a file's values as c's version of Helm has them, given those of its first document.
// Helm 3 reads only that one, and Helm 4 merges them all.
func (c *Chart) reread(file []byte, first map[string]any) map[string]any {
	if !bytes.Contains(file, []byte("\n---")) {
		return first
	}
	all, err := mergeDocuments(file)
	if err != nil || len(all)+len(first) == 0 || reflect.DeepEqual(all, first) {
		return first // what Helm 4 refuses, only Helm 3 installs
	}
	c.ambiguous = true
	if c.helm == engine.Helm4 {
		return all
	}
	return first
}

func mergeDocuments(file []byte) (map[string]any, error) {
	merged := map[string]any{}
	ended := append(slices.Clip(file), '\n') // the reader can lose a last line that has no end
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(ended)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return merged, nil
		}
		if err != nil {
			return nil, err
		}
		var values map[string]any
		if err := yaml.Unmarshal(document, &values); err != nil {
			return nil, err
		}
		merged = chartutil.MergeTables(values, merged)
	}
}

// dropNullDefaults removes the nulls from the own values of member and its subcharts, as
// Helm 4 does. Helm 3 keeps them, and lets a parent's null delete the default of a subchart.
// Overrides are the values that member is given, by the user and by the charts around it.
func (c *Chart) dropNullDefaults(member *chart.Chart, overrides ...map[string]any) {
	defaults := withoutNulls(member.Values)
	for key, value := range member.Values {
		overridden := slices.ContainsFunc(overrides, func(values map[string]any) bool {
			_, found := values[key]
			return found
		})
		if overridden && (value == nil || holds(member.Dependencies(), key)) {
			defaults[key] = value
		}
	}
	if len(member.Values) > 0 && !reflect.DeepEqual(defaults, member.Values) {
		c.ambiguous = true
		if c.helm == engine.Helm4 {
			member.Values = defaults
		}
	}
	for _, sub := range member.Dependencies() {
		var sections []map[string]any
		for _, values := range append(slices.Clip(overrides), defaults) {
			section, _ := values[sub.Name()].(map[string]any)
			sections = append(sections, section)
		}
		c.dropNullDefaults(sub, sections...)
	}
}

func withoutNulls(values map[string]any) map[string]any {
	kept := maps.Clone(values)
	for key, value := range values {
		switch value := value.(type) {
		case nil:
			delete(kept, key)
		case map[string]any:
			kept[key] = withoutNulls(value)
		}
	}
	return kept
}
