package render

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Helm 4's own engine is not linked in, since it brings all of Kubernetes' typed clients
// with it. This file makes up for the differences that a chart's author can rely on.

// Helm 4 has no limit for one file, and operators' CRDs do pass Helm 3's.
func init() { loader.MaxDecompressedFileSize = loader.MaxDecompressedChartSize }

// Helm is a major version of Helm, which decides how values are read.
type Helm int

const (
	// Helm3 reads only the first document of a values file.
	Helm3 Helm = 3
	// Helm4 merges them all.
	Helm4 Helm = 4
)

// Ambiguous reports whether Helm 3 and Helm 4 give the chart different values.
func (c *Chart) Ambiguous() bool { return c.ambiguous }

// reread returns a file's values as c's version of Helm has them, given those of its first document.
func (c *Chart) reread(file []byte, first map[string]any) map[string]any {
	if !bytes.Contains(file, []byte("\n---")) {
		return first
	}
	all, err := mergeDocuments(file)
	if err != nil || len(all)+len(first) == 0 || reflect.DeepEqual(all, first) {
		return first // what Helm 4 refuses, only Helm 3 installs
	}
	if c.ambiguous = true; c.helm == Helm4 {
		return all
	}
	return first
}

func mergeDocuments(file []byte) (map[string]any, error) {
	merged := map[string]any{}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(file))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return merged, nil
		} else if err != nil {
			return nil, err
		}
		var values map[string]any
		if err := yaml.Unmarshal(document, &values); err != nil {
			return nil, err
		}
		merged = chartutil.MergeTables(values, merged)
	}
}

var (
	// mustEncode matches Helm 4's functions that differ from Helm 3's only in how they fail.
	mustEncode = regexp.MustCompile(`([\s({|])mustTo(Yaml|Toml)\b`)
	// lacking matches the engine's complaint about Helm 4's other functions.
	lacking = regexp.MustCompile(`function "(mustTo(Yaml|Toml|Duration)|duration[A-Z]\w+)" not defined`)
)

// adapt gives a chart the values and the function names that the engine is to see.
func (c *Chart) adapt(member *chart.Chart) {
	for _, file := range member.Raw {
		if file.Name == "values.yaml" {
			member.Values = c.reread(file.Data, member.Values)
		}
	}
	for _, template := range member.Templates {
		if bytes.Contains(template.Data, []byte("mustTo")) {
			template.Data = mustEncode.ReplaceAll(template.Data, []byte("${1}to$2"))
		}
	}
}
