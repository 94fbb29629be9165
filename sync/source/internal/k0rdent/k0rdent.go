package k0rdent

import (
	"cmp"
	"fmt"

	"github.com/atoll/atoll/sync/source/internal/site"
)

const group = "k0rdent.mirantis.com"

var (
	serviceTemplate  = site.Type{Group: group, Kind: "ServiceTemplate"}
	clusterTemplate  = site.Type{Group: group, Kind: "ClusterTemplate"}
	providerTemplate = site.Type{Group: group, Kind: "ProviderTemplate"}
	managementType   = site.Type{Group: group, Kind: "Management"}
	releaseType      = site.Type{Group: group, Kind: "Release"}
)

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{
	serviceTemplate:  readTemplate,
	clusterTemplate:  readTemplate,
	providerTemplate: readTemplate,
	managementType:   readManagement,
	releaseType:      readRelease,

	{Group: group, Kind: "ClusterDeployment"}:   readClusterDeployment,
	{Group: group, Kind: "MultiClusterService"}: readMultiClusterService,
	{Group: group, Kind: "ServiceSet"}:          readServiceSet,
}

// component is the use of a template whose chart gets a config as its values.
type component struct {
	Name     string         `json:"name"`
	Template string         `json:"template"`
	Config   map[string]any `json:"config"`
}

func (c component) install(s *site.Scope, user *site.Object, kind site.Type, namespace string) error {
	t, err := findTemplate(s, kind, c.Template)
	if err != nil {
		return err
	}
	chart, err := t.chart(s)
	if err != nil {
		return fmt.Errorf("%s %s: %w", kind.Kind, c.Template, err)
	}
	var values site.Values
	values.Merge(c.Config)
	chart.Values = append(chart.Values, values.Documents()...)
	chart.Release = c.Name
	chart.Namespace = namespace
	return s.AddChart(user.Origin, chart)
}

func readClusterDeployment(s *site.Scope, o *site.Object) error {
	var cluster component
	if err := o.DecodeSpec(&cluster); err != nil {
		return err
	}
	cluster.Name = o.Name
	install := func(c component) error { return c.install(s, o, clusterTemplate, o.Namespace) }
	waiting := site.ReadEach(s, o.Origin, []component{cluster}, install)
	return cmp.Or(deployServices(s, o, o.Get("spec", "serviceSpec")), waiting)
}
