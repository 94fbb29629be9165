package flux

import (
	"cmp"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// releaseSpec is in https://fluxcd.io/flux/components/helm/helmreleases/
type releaseSpec struct {
	Chart *struct {
		Spec ChartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef        *SourceRef     `json:"chartRef"`
	ReleaseName     string         `json:"releaseName"`
	TargetNamespace string         `json:"targetNamespace"`
	Values          map[string]any `json:"values"`
	ValuesFrom      []valuesRef    `json:"valuesFrom"`
	PostRenderers   []struct {
		Kustomize *changes `json:"kustomize"`
	} `json:"postRenderers"`
}

func readRelease(s *site.Scope, o *site.Object) error {
	var spec releaseSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	chart, err := spec.chart(s, o.Namespace)
	if err != nil {
		return err
	}
	values, err := spec.values(s, o)
	if err != nil {
		return err
	}
	chart.Values = append(chart.Values, values.Documents()...)
	chart.Namespace = cmp.Or(spec.TargetNamespace, o.Namespace)
	chart.Release = shortened(spec.name(o))
	for _, renderer := range spec.PostRenderers {
		if renderer.Kustomize != nil {
			chart.Overlays = append(chart.Overlays, renderer.Kustomize.overlay().Text())
		}
	}
	return s.AddChart(o.Origin, chart)
}

func (r releaseSpec) chart(s *site.Scope, namespace string) (site.Chart, error) {
	switch {
	case r.ChartRef != nil:
		return r.ChartRef.In(namespace).Chart(s)
	case r.Chart != nil && r.Chart.Spec.Chart != "":
		return r.Chart.Spec.Resolve(s, namespace)
	}
	return site.Chart{}, problem.New("", "it names no chart").Fix("give it chart or chartRef, or if it is a patch, add the kustomization that uses it to sources")
}

func (r releaseSpec) name(o *site.Object) string {
	if r.ReleaseName == "" && r.TargetNamespace != "" {
		return r.TargetNamespace + "-" + o.Name
	}
	return cmp.Or(r.ReleaseName, o.Name)
}

// shortened fits a name into Helm's limit, as helm-controller does.
func shortened(name string) string {
	const limit, hashed = 53, 12
	if len(name) <= limit {
		return name
	}
	return name[:limit-hashed-1] + "-" + digest.FromString(name).Encoded()[:hashed]
}
