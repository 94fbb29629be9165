package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

// maxOutput bounds the manifests of one render.
const maxOutput = 64 << 20

// ErrLimit marks a render that nested too deeply or wrote too much.
var ErrLimit = errors.New("rendering met")

// File is a stream of YAML documents and its path in the chart.
type File = engine.File

// CRDs returns the files under crds/, which Helm installs as they are.
func (c *Chart) CRDs() []File {
	var files []File
	for _, crd := range c.root.CRDObjects() {
		text, copied := c.loader.crds[crd.File]
		if !copied {
			text = string(crd.File.Data)
			c.loader.crds[crd.File] = text
		}
		files = append(files, File{Name: crd.Filename, Text: text})
	}
	return sorted(files)
}

// Render returns the chart's manifests, hooks and tests. Shipped lists the API
// versions that the chart's own CRDs add to the cluster.
//
// An upgrade goes on past errors, since it often looks for what the install has left in the cluster.
func (c *Chart) Render(cluster Cluster, release Release, shipped []string) ([]File, error) {
	if c.templates == nil {
		templates, err := engine.Parse(c.root, c.helm, c.loader.templates)
		if err != nil {
			return nil, explainSyntax(err)
		}
		c.templates = templates
		if c.helm == engine.Helm3 {
			c.loader.templates = templates
		}
	}
	in := engine.Input{
		Release:      release.object(),
		Capabilities: c.capabilities(cluster, shipped),
		Basis:        fmt.Sprintf("%q %q", release.Name, release.Namespace),
		Lenient:      release.IsUpgrade(),
		OnCompare:    func(function string, a, b any) { c.noteComparison(release, function, a, b) },
	}
	rendered, err := c.run(in)
	if err != nil {
		return nil, err
	}
	c.install = cmp.Or(c.install, &in)
	var files []File
	size := 0
	for _, file := range rendered {
		size += len(file.Text)
		if size > maxOutput {
			return nil, fmt.Errorf("%w the output limit of %s", ErrLimit, humanize.IBytes(maxOutput))
		}
		if file.Err != nil {
			file.Err = c.explain(file.Err)
		}
		if !isNotes(file) {
			files = append(files, file)
		}
	}
	return sorted(files), nil
}

func (c *Chart) run(in engine.Input) ([]File, error) {
	switch {
	case c.unknown == nil || in.Lenient:
		return c.runOnce(in)
	case c.unknown.ignored != nil:
		return c.runPastFailures(in)
	}
	return c.runWithPlaceholders(in)
}

func (c *Chart) runOnce(in engine.Input) (files []File, err error) {
	in.Values, err = c.coalesced()
	if err != nil {
		return nil, err
	}
	in.Basis += fmt.Sprintf("%q", c.unknown.placeholders())
	files, err = c.templates.Run(in)
	if err != nil {
		return nil, c.explain(err)
	}
	return files, nil
}

func isNotes(file File) bool { return strings.HasSuffix(file.Name, "NOTES.txt") }

func sorted(files []File) []File {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files
}
