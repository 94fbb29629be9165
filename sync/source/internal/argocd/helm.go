package argocd

import (
	"cmp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
)

type helmOptions struct {
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            map[string]any  `json:"valuesObject"`
	Parameters              []parameter     `json:"parameters"`
	FileParameters          []fileParameter `json:"fileParameters"`
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	KubeVersion             string          `json:"kubeVersion"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
}

type fileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// release gathers the values of one source's chart.
type release struct {
	app *application
	src *source
	// in is zero for a chart in a Helm repository, whose files only its render sees.
	in        folder
	rendering mirror.Rendering
	// values has those since the last of such a chart's own files.
	values site.Values
}

// addChart adds the chart even if some of its values cannot be had, so that the rest is stored.
func (app *application) addChart(src *source, chart site.Chart, in folder) error {
	r := &release{
		app: app,
		src: src,
		in:  in,
		rendering: mirror.Rendering{
			Release:     cmp.Or(src.Helm.ReleaseName, app.Name),
			Namespace:   cmp.Or(src.Helm.Namespace, app.Destination.Namespace),
			KubeVersion: src.Helm.KubeVersion,
		},
	}
	r.mergeValueFiles()
	app.report(r.mergeInline())
	// Helm takes each --set before any --set-string, and those before --set-file.
	for _, forceString := range []bool{false, true} {
		for _, p := range src.Helm.Parameters {
			if p.ForceString == forceString {
				app.report(r.values.Set(p.Name, escapeCommas(app.expand(src, p.Value)), forceString))
			}
		}
	}
	for _, p := range src.Helm.FileParameters {
		app.report(r.setFile(p))
	}
	r.endDocument()
	chart.Rendering = r.rendering
	return app.scope.AddChart(app.Origin, chart)
}

func (r *release) endDocument() {
	r.rendering.Values = append(r.rendering.Values, r.values.Documents()...)
	r.values = site.Values{}
}

// mergeInline ignores values if there is a valuesObject, as Argo CD does.
func (r *release) mergeInline() error {
	if r.src.Helm.ValuesObject == nil {
		return r.values.MergeYAML("its helm.values", []byte(r.src.Helm.Values))
	}
	r.values.Merge(r.src.Helm.ValuesObject)
	return nil
}

var commaEscaper = strings.NewReplacer(`\,`, `\,`, `,`, `\,`)

// escapeCommas escapes the commas in a parameter's value, less those that are escaped already and those of a list in
// braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return commaEscaper.Replace(value)
}

func (r *release) setFile(p fileParameter) error {
	file, err := r.locate(p.Path)
	if err != nil {
		return err
	}
	if file.inChart() {
		r.app.warn(problem.New("", "its parameter %s is a file in the chart, which Atoll does not read", p.Name).
			Fix("list any image that it names under images"))
		return r.values.Set(p.Name, site.Unknown(p.Name), true)
	}
	text, err := r.read(file)
	if err != nil {
		return err
	}
	return r.values.SetLiteral(p.Name, string(text))
}
