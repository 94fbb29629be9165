package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
)

// maxOutput bounds the manifests of one render.
const maxOutput = 64 << 20

// ErrLimit marks a render that nested too deeply or wrote too much.
var ErrLimit = errors.New("rendering met")

// ErrHelm4 marks a chart that calls a function which the engine lacks.
var ErrHelm4 = errors.New("which only Helm 4 has, and Atoll renders with Helm 3's engine")

// File is a stream of YAML documents and its path in the chart.
type File struct{ Name, Text string }

// CRDs returns the files under crds/, which Helm installs as they are.
func (c *Chart) CRDs() []File {
	var files []File
	for _, crd := range c.root.CRDObjects() {
		files = append(files, File{crd.Filename, string(crd.File.Data)})
	}
	return sorted(files)
}

// Render returns the chart's manifests, hooks and tests. Shipped lists the API
// versions that the chart's own CRDs add to the cluster.
func (c *Chart) Render(cluster Cluster, shipped []string) ([]File, error) {
	release := chartutil.ReleaseOptions{Name: "release-name", Namespace: "default", Revision: 1, IsInstall: true}
	const skipSchema = true // validation follows file: and http: references
	scope, err := chartutil.ToRenderValuesWithSchemaValidation(c.root, c.values, release, nil, skipSchema)
	if err != nil {
		return nil, fmt.Errorf("the values do not fit the chart: %s", c.given.Hide(err.Error()))
	}
	scope["Capabilities"] = c.capabilities(cluster, shipped)
	rendered, err := engine.Render(c.root, scope)
	if err != nil {
		return nil, c.explain(err.Error())
	}
	var files []File
	size := 0
	for name, text := range rendered {
		if size += len(text); size > maxOutput {
			return nil, fmt.Errorf("%w the output limit of %s", ErrLimit, humanize.IBytes(maxOutput))
		}
		if !strings.HasSuffix(name, "NOTES.txt") {
			files = append(files, File{name, text})
		}
	}
	return sorted(files), nil
}

func sorted(files []File) []File {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files
}
