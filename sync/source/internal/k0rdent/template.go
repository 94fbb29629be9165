package k0rdent

import (
	"cmp"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sveltos"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// template is a ServiceTemplate, a ClusterTemplate or a ProviderTemplate. Only the first can have other than Helm.
type template struct {
	Helm struct {
		ChartSpec   *flux.ChartSpec `json:"chartSpec"`
		ChartRef    *flux.SourceRef `json:"chartRef"`
		ChartSource *source         `json:"chartSource"`
	} `json:"helm"`
	Kustomize *source `json:"kustomize"`
	Resources *source `json:"resources"`

	object *site.Object
}

// source is a path in a Flux source, which is named or written inline, or else a ConfigMap or a Secret.
type source struct {
	Path             string         `json:"path"`
	LocalSourceRef   flux.SourceRef `json:"localSourceRef"`
	RemoteSourceSpec struct {
		Git    map[string]any `json:"git"`
		OCI    map[string]any `json:"oci"`
		Bucket map[string]any `json:"bucket"`
	} `json:"remoteSourceSpec"`
}

func decodeTemplate(o *site.Object) (template, error) {
	t := template{object: o}
	err := o.DecodeSpec(&t)
	return t, err
}

// findTemplate looks in all namespaces, since KCM copies templates from its own to the others.
func findTemplate(s *site.Scope, kind site.Type, name string) (template, error) {
	o, err := s.Find(site.Ref{Type: kind, Name: name})
	if err != nil {
		return template{}, err
	}
	return decodeTemplate(o)
}

// readTemplate adds one that nothing uses with its defaults, since it is there to be used.
func readTemplate(s *site.Scope, o *site.Object) error {
	t, err := decodeTemplate(o)
	if err != nil {
		return err
	}
	if err := t.useSources(s); err != nil {
		return err
	}
	unused, err := s.Unused(o)
	if !unused {
		return err
	}
	profile, err := sveltos.NewProfile(s, o, sveltos.Spec{})
	if err != nil {
		return err
	}
	return t.deploy(s, profile, service{})
}

// useSources looks up those that the template names, so that they are not taken for unused while it waits for its own users.
func (t template) useSources(s *site.Scope) error {
	ref := t.Helm.ChartRef
	if from := cmp.Or(t.Helm.ChartSource, t.Kustomize, t.Resources); from != nil {
		ref = &from.LocalSourceRef
	}
	if ref == nil {
		return nil
	}
	_, err := s.FindOptional(ref.In(t.object.Namespace).Ref())
	return err
}

func (t template) chart(s *site.Scope) (site.Chart, error) {
	switch helm := t.Helm; {
	case helm.ChartRef != nil:
		return helm.ChartRef.In(t.object.Namespace).Chart(s)
	case helm.ChartSource != nil:
		local, err := t.path(s, helm.ChartSource)
		return site.Chart{Local: local}, err
	case helm.ChartSpec == nil:
		return site.Chart{}, problem.New("", "it names no chart").Fix("give it helm.chartSpec, helm.chartRef or helm.chartSource")
	case cmp.Or(helm.ChartSpec.SourceRef.Name, defaultRepository) == defaultRepository:
		url, err := defaultRepositoryURL(s, t.object)
		return helm.ChartSpec.InRepository(url), err
	default:
		return helm.ChartSpec.Resolve(s, t.object.Namespace)
	}
}

func (t template) path(s *site.Scope, from *source) (tree.Path, error) {
	switch remote := from.RemoteSourceSpec; {
	case remote.Git != nil:
		return flux.PathIn(s, t.object, flux.GitRepository, remote.Git, from.Path)
	case remote.OCI != nil:
		return flux.PathIn(s, t.object, flux.OCIRepository, remote.OCI, from.Path)
	case remote.Bucket != nil:
		return flux.PathIn(s, t.object, flux.Bucket, remote.Bucket, from.Path)
	case from.isData():
		return tree.Path{}, problem.New("", "its source is an archive in a %s, which Atoll does not unpack", from.LocalSourceRef.Kind).
			Fix("add the folder that it was made of to sources")
	}
	return from.LocalSourceRef.In(t.object.Namespace).Path(s, from.Path)
}

func (s *source) isData() bool {
	return s.LocalSourceRef.Kind == site.ConfigMap.Kind || s.LocalSourceRef.Kind == site.Secret.Kind
}
