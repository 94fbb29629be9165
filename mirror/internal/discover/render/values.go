package render

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// Values are all that the user gives a chart.
type Values struct {
	// Documents are YAML, and are merged in order.
	Documents [][]byte
	Files     []ValuesFile
	// Patched is what the user puts into the rendered objects. No template sees it, but it may be as secret as any value.
	Patched []any
	// Incomplete means that the cluster may add values, so one that the chart misses gets a placeholder.
	Incomplete bool
	// Vars stand in place of the placeholders that show their names.
	Vars map[string]string
}

// private returns what must be hidden besides the documents.
func (v Values) private() []any {
	all := slices.Clone(v.Patched)
	for name, value := range v.Vars {
		all = append(all, map[string]any{name: value})
	}
	return all
}

// ValuesFile is a file inside the chart that has values.
type ValuesFile struct {
	Name string
	// Before is the index of the document that is merged next.
	Before int
	// Default means that it stands in place of values.yaml, with the others that say so.
	Default bool
	// Optional means that the chart need not have it.
	Optional bool
}

// mergeValues keeps nulls, which delete keys only when they meet the chart's defaults.
func (c *Chart) mergeValues(values Values) (merged map[string]any, err error) {
	merged = map[string]any{}
	for i := 0; ; i++ {
		last := i == len(values.Documents)
		files := slices.DeleteFunc(slices.Clone(values.Files), func(file ValuesFile) bool {
			return file.Default || min(max(file.Before, 0), len(values.Documents)) != i
		})
		merged, err = c.mergeFiles(merged, files)
		if err != nil || last {
			return merged, err
		}
		merged, err = c.mergeDocument(merged, values.Documents[i])
		if err != nil {
			return nil, fmt.Errorf("values document %d %w", i+1, err)
		}
	}
}

// replaceDefaults does what Flux does with valuesFiles: values.yaml counts only if it is one of them.
func (c *Chart) replaceDefaults(files []ValuesFile) (err error) {
	files = slices.DeleteFunc(slices.Clone(files), func(file ValuesFile) bool { return !file.Default })
	if len(files) > 0 {
		c.root.Values, err = c.mergeFiles(map[string]any{}, files)
	}
	return err
}

func (c *Chart) mergeFiles(merged map[string]any, files []ValuesFile) (_ map[string]any, err error) {
	for _, file := range files {
		name := strings.TrimPrefix(path.Clean(file.Name), "/")
		i := slices.IndexFunc(c.root.Raw, func(raw *chart.File) bool { return raw.Name == name })
		if i < 0 && file.Optional {
			continue
		}
		if i < 0 {
			return nil, fmt.Errorf("the chart has no values file %q; give its path from the chart's folder, or have missing values files ignored", file.Name)
		}
		merged, err = c.mergeDocument(merged, c.root.Raw[i].Data)
		if err != nil {
			return nil, fmt.Errorf("the chart's file %q %w; name a file that has values", file.Name, err)
		}
	}
	return merged, nil
}

func (c *Chart) mergeDocument(merged map[string]any, document []byte) (map[string]any, error) {
	var values map[string]any
	if err := yaml.Unmarshal(document, &values); err != nil {
		return nil, fmt.Errorf("is not a YAML mapping: %s", given.Cause(err.Error()))
	}
	return chartutil.MergeTables(c.reread(document, values), merged), nil
}
