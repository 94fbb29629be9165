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

	input    Input
	includes map[string]int // the present depth, by name
	excused  bool           // the present file has gone on past an error, and left something out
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
func Parse(root *chart.Chart, helm Helm) (*Templates, error) {
	t := &Templates{root: root, helm: helm, sources: map[string]source{}, includes: map[string]int{}}
	t.collect(root)
	// The last definition of a name counts, and a parent's must replace its subchart's.
	t.order = slices.SortedFunc(maps.Keys(t.sources), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), strings.Compare(b, a))
	})
	t.set = template.New("chart").Option(missingIsNil).Funcs(t.functions())
	for _, name := range t.order {
		if _, err := t.set.New(name).Parse(t.sources[name].text); err != nil {
			return nil, err
		}
	}
	return t, nil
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

// Run returns the output of every template that is not a partial. A lenient run has no error.
func (t *Templates) Run(in Input) ([]File, error) {
	t.input = in
	scopes := map[*chart.Chart]chartutil.Values{}
	t.addScopes(scopes, t.root, in.Values)
	var files []File
	for _, name := range t.order {
		if isPartial(name) {
			continue
		}
		owner := t.sources[name].owner
		scope := scopes[owner]
		scope["Template"] = chartutil.Values{"Name": name, "BasePath": path.Join(owner.ChartFullPath(), "templates")}
		if in.Lenient {
			files = append(files, t.runLeniently(name, scope))
			continue
		}
		text, err := output(t.set.Lookup(name), scope)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: name, Text: text})
	}
	return files, nil
}

// output returns what a template wrote, also if it then failed.
func output(tmpl *template.Template, scope any) (string, error) {
	var text strings.Builder
	err := tmpl.Execute(&text, scope)
	return withoutNils(text.String()), err
}

// withoutNils drops what text/template prints for nil.
func withoutNils(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

func (t *Templates) include(name string, scope any) (string, error) {
	if t.includes[name] > maxIncludes {
		return "", ErrRecursion
	}
	t.includes[name]++
	defer func() { t.includes[name]-- }()
	var text strings.Builder
	err := t.set.ExecuteTemplate(&text, name, scope)
	return text.String(), err
}

func (t *Templates) tpl(text string, scope any) (string, error) {
	if !strings.Contains(text, "{{") {
		return withoutNils(text), nil
	}
	// What the text defines ends with the call. Copying the set for every call would take most of a render's time.
	if strings.Contains(text, "define") || strings.Contains(text, "block") {
		outer := t.set
		inner, err := outer.Clone()
		if err != nil {
			return "", err
		}
		t.set = inner.Option(missingIsNil)
		defer func() { t.set = outer }()
	}
	tmpl, err := t.set.New("gotpl").Parse(text)
	if err != nil {
		return "", err
	}
	return output(tmpl, scope)
}
