package sveltos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/site"
)

type helmChart struct {
	RepositoryURL    string         `json:"repositoryURL"`
	RepositoryName   string         `json:"repositoryName"`
	ChartName        string         `json:"chartName"`
	ChartVersion     string         `json:"chartVersion"`
	ReleaseName      string         `json:"releaseName"`
	ReleaseNamespace string         `json:"releaseNamespace"`
	Values           string         `json:"values"`
	ValuesFrom       []site.DataRef `json:"valuesFrom"`
	HelmChartAction  string         `json:"helmChartAction"`
}

// fluxSchemes are those of a repositoryURL that reads KIND://NAMESPACE/NAME/PATH.
var fluxSchemes = map[string]string{
	"gitrepository": flux.GitRepository,
	"ocirepository": flux.OCIRepository,
	"bucket":        flux.Bucket,
}

func (p *Profile) deployChart(h helmChart) error {
	if h.HelmChartAction == "Uninstall" {
		return nil
	}
	chart, err := p.locate(h)
	if err == nil {
		chart.Release = h.ReleaseName
		chart.Namespace = h.ReleaseNamespace
		err = p.Install(chart, h.Values, h.ValuesFrom)
	}
	if err != nil {
		return fmt.Errorf("release %s: %w", h.ReleaseName, err)
	}
	return nil
}

func (p *Profile) locate(h helmChart) (site.Chart, error) {
	url := p.instantiate(h.RepositoryURL)
	scheme, rest, _ := strings.Cut(url, "://")
	if kind := fluxSchemes[strings.ToLower(scheme)]; kind != "" {
		namespace, rest, _ := strings.Cut(rest, "/")
		name, path, _ := strings.Cut(rest, "/")
		local, err := flux.SourceRef{Kind: kind, Namespace: p.namespace(namespace), Name: name}.Path(p.scope, path)
		return site.Chart{Local: local}, err
	}
	name := strings.TrimPrefix(p.instantiate(h.ChartName), p.instantiate(h.RepositoryName)+"/")
	chart := site.ChartIn(url, name)
	chart.Version = cmp.Or(p.instantiate(h.ChartVersion), chart.Version)
	if chart.Version == "" && h.ChartVersion != "" {
		return chart, problem.New("", "the template of its chartVersion gives nothing").Fix("give what it reads under the source's vars")
	}
	return chart, nil
}

// Install adds a chart with the profile's patches. Its release, its namespace and values may be templates.
func (p *Profile) Install(chart site.Chart, values string, from []site.DataRef) error {
	holders, err := p.findAll(from)
	if err != nil {
		return err
	}
	var merged site.Values
	if err := p.merge(&merged, "its values", p.instantiate(values), hasActions(values)); err != nil {
		return err
	}
	for _, o := range holders {
		data := p.readData(o)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if err := p.merge(&merged, key+" of "+o.Kind+" "+o.Name, data[key], isTemplate(o)); err != nil {
				return err
			}
		}
	}
	chart.Values = append(chart.Values, merged.Documents()...)
	chart.Release = p.instantiate(chart.Release)
	chart.Namespace = p.instantiate(chart.Namespace)
	if patches := p.patches(); len(patches) > 0 {
		chart.Overlays = append(chart.Overlays, kustomize.Overlay{Patches: patches}.Text())
	}
	return p.scope.AddChart(p.owner.Origin, chart)
}

// findAll returns the objects that the sources have. Those that are templates come last, as Sveltos merges them.
func (p *Profile) findAll(refs []site.DataRef) ([]*site.Object, error) {
	var plain, templates []*site.Object
	for _, ref := range refs {
		o, err := p.findData(ref)
		switch {
		case err != nil:
			return nil, err
		case o == nil:
		case isTemplate(o):
			templates = append(templates, o)
		default:
			plain = append(plain, o)
		}
	}
	return append(plain, templates...), nil
}

// merge only warns of a template's output, which may be no YAML because of a placeholder.
func (p *Profile) merge(values *site.Values, what, text string, fromTemplate bool) error {
	err := values.MergeYAML(what, []byte(text))
	if err != nil && fromTemplate {
		p.warn(problem.New("", "without the cluster, the template of %s gives no valid YAML, so the images that it changes are not seen", what).
			Fix("if it names any, list them under images"))
		return nil
	}
	return err
}
