package render

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"
)

// Cluster is one way to answer a chart's questions about API versions.
type Cluster int

const (
	// Offline has Helm's defaults, as under `helm template`: removed APIs too, and no kinds.
	Offline Cluster = iota
	// Plain has what its version of Kubernetes serves, and the chart's own CRDs.
	Plain
	// Extended also has every add-on's API that the chart asks about.
	Extended
	// OpenShift also has that distribution's APIs.
	OpenShift
)

func (c Cluster) String() string {
	return [...]string{"no cluster", "a plain cluster", "a cluster with add-on APIs", "OpenShift"}[c]
}

var apiLiteral = regexp.MustCompile(`[a-z][a-z0-9.-]*/v[0-9][a-z0-9]*(/[A-Za-z0-9]+)?`)

// Clusters returns those that the chart may be able to tell apart.
func (c *Chart) Clusters() []Cluster {
	switch {
	case !c.mentions("APIVersions"):
		return []Cluster{Offline}
	case !c.mentions("openshift.io"):
		return []Cluster{Offline, Plain, Extended}
	}
	return []Cluster{Offline, Plain, Extended, OpenShift}
}

// capabilities is [chartutil.Capabilities] with room for another Has method. The
// order of the fields matters to charts that match on its printed form.
type capabilities struct {
	KubeVersion chartutil.KubeVersion
	APIVersions interface{ Has(string) bool }
	HelmVersion any // its type differs between Helm 3 and 4
}

func (c *Chart) capabilities(cluster Cluster, shipped []string) *capabilities {
	caps := &capabilities{c.kube.helm, chartutil.DefaultVersionSet, c.helmVersion()}
	if cluster == Offline {
		return caps
	}
	served := append(c.kube.builtIn(), shipped...)
	switch cluster {
	case Extended:
		caps.APIVersions = extendedAPIs(append(served, c.asked(extendedAPIs(nil).Has)...))
	case OpenShift:
		caps.APIVersions = openShiftAPIs(append(served, c.asked(isAddOn)...))
	default:
		caps.APIVersions = chartutil.VersionSet(served)
	}
	return caps
}

// These answer by rule, so it does not matter how a helper builds its question.
// They are slices because charts also range over, print and deep-copy the list.
type (
	extendedAPIs  []string
	openShiftAPIs []string
)

func (s extendedAPIs) Has(api string) bool {
	return slices.Contains(s, api) || isAddOn(api) && !strings.Contains(api, "openshift.io")
}

func (s openShiftAPIs) Has(api string) bool { return slices.Contains(s, api) || isAddOn(api) }

// isAddOn reports whether a CRD could supply api.
func isAddOn(api string) bool {
	group, _, _ := strings.Cut(api, "/")
	return strings.Contains(group, ".") && !scheme.Scheme.IsGroupRegistered(group)
}

// asked returns the API versions that are spelled out beside a use of the list, for
// charts that search it instead of calling Has.
func (c *Chart) asked(keep func(string) bool) []string {
	var apis []string
	for _, member := range withDependencies(c.root) {
		for _, template := range member.Templates {
			if !bytes.Contains(template.Data, []byte("APIVersions")) {
				continue
			}
			for line := range bytes.Lines(template.Data) {
				if bytes.Contains(line, []byte("APIVersions")) {
					apis = append(apis, apiLiteral.FindAllString(string(line), -1)...)
				}
			}
		}
	}
	return slices.DeleteFunc(apis, func(api string) bool { return !keep(api) })
}

type kubeVersion struct {
	helm   chartutil.KubeVersion
	parsed *version.Version
}

func parseKubeVersion(text string) (kubeVersion, error) {
	v, err := version.ParseGeneric(text)
	if err != nil {
		return kubeVersion{}, fmt.Errorf("%q is not a Kubernetes version; write `kubeVersion` like \"1.34\"", text)
	}
	return kubeVersion{parsed: v, helm: chartutil.KubeVersion{
		Version: fmt.Sprintf("v%d.%d.%d", v.Major(), v.Minor(), v.Patch()),
		Major:   fmt.Sprint(v.Major()),
		Minor:   fmt.Sprint(v.Minor()),
	}}, nil
}

// builtIn lists what this version of Kubernetes serves, as GROUP/VERSION and
// GROUP/VERSION/KIND. Every type of resource knows its own first and last release.
func (k kubeVersion) builtIn() []string {
	type introduced interface{ APILifecycleIntroduced() (major, minor int) }
	type removed interface{ APILifecycleRemoved() (major, minor int) }
	reached := func(major, minor int) bool { return k.parsed.AtLeast(version.MajorMinor(uint(major), uint(minor))) }

	// The aggregator is part of every API server, but its types are not in the client.
	apis := []string{"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		object := reflect.New(goType).Interface()
		if o, ok := object.(introduced); !ok || !reached(o.APILifecycleIntroduced()) {
			continue
		}
		if o, ok := object.(removed); ok && reached(o.APILifecycleRemoved()) {
			continue
		}
		api := kind.GroupVersion().String()
		apis = append(apis, api, api+"/"+kind.Kind)
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
