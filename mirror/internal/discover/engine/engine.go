// Package engine runs a chart's templates as Helm 3 or Helm 4 does, with no cluster and no DNS.
//
// Helm 3's own engine takes no further functions and stops at the first error. Helm 4's
// would link in all of Kubernetes' typed clients.
package engine

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Helm is a major version of Helm.
type Helm int

// The versions that may install a chart.
const (
	Helm3 Helm = 3
	Helm4 Helm = 4
)

// maxIncludes is how deeply Helm lets a template include itself.
const maxIncludes = 1000

// setName is Helm's name for the set of templates, and for the text of tpl. A copy of the set loses any template of that name.
const setName = "gotpl"

// missingIsNil lets a template ask for a value that is not there.
const missingIsNil = "missingkey=zero"

// ErrRecursion marks a template that includes itself without end.
var ErrRecursion = errors.New("the includes nest too deeply")

// Templates are those of a chart and its dependencies, parsed. They run one at a time.
type Templates struct {
	root    *chart.Chart
	helm    Helm
	sources map[string]source // by path
	order   []string
	set     *template.Template

	input      Input
	includes   map[string]int // the present depth, by name
	incomplete bool           // the present file has gone on past an error, and left something out

	effects effects
	made    map[uintptr]bool // the addresses of the mappings that the present file has made
	varying map[*parse.Tree]bool
	basis   string
	outputs map[string]string // of the files that give the same in every run with that basis
}

type source struct {
	text  string
	owner *chart.Chart
}

// Input is what one run of the templates is given.
type Input struct {
	Values       chartutil.Values // coalesced with the defaults of every chart
	Release      map[string]any
	Capabilities any
	// Basis identifies the values, and the release's name and namespace. Runs with one basis
	// may differ only in the API versions, the revision and in being lenient.
	Basis string
	// Lenient makes an action that fails yield nothing, so that the rest of its file renders.
	Lenient bool
	// Unknown, if set, is what a lenient run yields for a single value that is missing. Its file then
	// counts as complete, since the text shows where the value goes. So does one that calls fail.
	Unknown string
	// OnCompare, if set, is told the operands of each function that compares or looks up a string.
	OnCompare func(function string, a, b any)
}

// File is the output of one template.
type File struct {
	Name, Text string
	// Incomplete means that a lenient run left something out.
	Incomplete bool
	// Err is what ended the file early in a lenient run.
	Err error
	// Skipped is the error of the first action that a lenient run left out.
	Skipped error
}

// Parse reads the templates of a chart whose dependencies have been processed.
// Earlier may be those of the same chart from another run, whose parse trees then serve again.
func Parse(root *chart.Chart, helm Helm, earlier *Templates) (*Templates, error) {
	t := newTemplates(helm)
	t.root = root
	t.collect(root)
	// The last definition of a name counts, and a parent's must replace its subchart's.
	t.order = slices.SortedFunc(maps.Keys(t.sources), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), strings.Compare(b, a))
	})
	sameText := func(a, b source) bool { return a.text == b.text }
	if earlier != nil && earlier.helm <= helm && maps.EqualFunc(t.sources, earlier.sources, sameText) {
		set, err := earlier.set.Clone()
		if err != nil {
			return nil, err
		}
		t.set = set.Option(missingIsNil).Funcs(t.functions())
		t.varying = earlier.varying
		return t, nil
	}
	t.set.Funcs(t.functions())
	for _, name := range t.order {
		if _, err := t.set.New(name).Parse(t.sources[name].text); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func newTemplates(helm Helm) *Templates {
	return &Templates{
		helm:     helm,
		set:      template.New(setName).Option(missingIsNil),
		sources:  map[string]source{},
		includes: map[string]int{},
		made:     map[uintptr]bool{},
		varying:  map[*parse.Tree]bool{},
		outputs:  map[string]string{},
	}
}

func (t *Templates) collect(c *chart.Chart) {
	for _, sub := range c.Dependencies() {
		t.collect(sub)
	}
	for _, file := range c.Templates {
		if isPartial(file.Name) || !IsLibrary(c) {
			t.sources[path.Join(c.ChartFullPath(), file.Name)] = source{string(file.Data), c}
		}
	}
}

// IsLibrary reports whether a chart only lends templates to others.
func IsLibrary(c *chart.Chart) bool { return strings.EqualFold(c.Metadata.Type, "library") }

// Source returns the text of a template.
func (t *Templates) Source(name string) string { return t.sources[name].text }

func isPartial(name string) bool { return strings.HasPrefix(path.Base(name), "_") }
