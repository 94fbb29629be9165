package k0rdent

import (
	"cmp"
	"fmt"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sveltos"
)

// serviceSpec lists services, of which KCM makes a Sveltos profile.
type serviceSpec struct {
	Services []service `json:"services"`
	Provider struct {
		Config *sveltos.Spec `json:"config"`
	} `json:"provider"`
	// Spec has the older places of what is now in the provider's config.
	sveltos.Spec
}

type service struct {
	Name       string         `json:"name"`
	Namespace  string         `json:"namespace"`
	Template   string         `json:"template"`
	Values     string         `json:"values"`
	ValuesFrom []site.DataRef `json:"valuesFrom"`
	HelmAction string         `json:"helmAction"`
	Disable    bool           `json:"disable"`
}

func readMultiClusterService(s *site.Scope, o *site.Object) error {
	return deployServices(s, o, o.Get("spec", "serviceSpec"))
}

func readServiceSet(s *site.Scope, o *site.Object) error { return deployServices(s, o, o.Get("spec")) }

func deployServices(s *site.Scope, o *site.Object, fields any) error {
	var spec serviceSpec
	if err := site.Decode(fields, &spec); err != nil {
		return err
	}
	profile, err := sveltos.NewProfile(s, o, *cmp.Or(spec.Provider.Config, &spec.Spec))
	if err != nil {
		return err
	}
	waiting := site.ReadEach(s, o.Origin, spec.Services, func(svc service) error {
		if err := svc.deploy(s, profile); err != nil {
			return fmt.Errorf("service %s: %w", svc.Name, err)
		}
		return nil
	})
	return cmp.Or(waiting, profile.Deploy())
}

func (svc service) deploy(s *site.Scope, profile *sveltos.Profile) error {
	if svc.Disable || svc.HelmAction == "Uninstall" {
		return nil
	}
	t, err := findTemplate(s, serviceTemplate, svc.Template)
	if err != nil {
		return err
	}
	return t.deploy(s, profile, svc)
}

func (t template) deploy(s *site.Scope, profile *sveltos.Profile, svc service) error {
	switch {
	case t.Kustomize != nil:
		dir, err := t.path(s, t.Kustomize)
		if err != nil {
			return err
		}
		return profile.Kustomize(dir, sveltos.Kustomization{TargetNamespace: svc.Namespace, ValuesFrom: svc.ValuesFrom})
	case t.Resources != nil:
		return t.deployResources(s, profile)
	}
	chart, err := t.chart(s)
	if err != nil {
		return err
	}
	chart.Release = svc.Name
	chart.Namespace = cmp.Or(svc.Namespace, svc.Name)
	return profile.Install(chart, svc.Values, svc.ValuesFrom)
}

func (t template) deployResources(s *site.Scope, profile *sveltos.Profile) error {
	if t.Resources.isData() {
		ref := t.Resources.LocalSourceRef.In(t.object.Namespace)
		return profile.ApplyData(site.DataRef{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
	}
	dir, err := t.path(s, t.Resources)
	if err != nil {
		return err
	}
	return profile.ApplyFolder(dir, false)
}
