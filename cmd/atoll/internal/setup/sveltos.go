package setup

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	profileKind = "ClusterProfile"

	// leavePolicies keeps a release running when its profile goes. Sveltos' default uninstalls it.
	leavePolicies = "LeavePolicies"
)

// clusterProfileSpec is api/v1beta1/spec.go of https://github.com/projectsveltos/addon-controller.
type clusterProfileSpec struct {
	ClusterSelector struct {
		MatchLabels map[string]string `yaml:"matchLabels"`
	} `yaml:"clusterSelector"`
	StopMatchingBehavior string         `yaml:"stopMatchingBehavior"`
	HelmCharts           []sveltosChart `yaml:"helmCharts"`
}

type sveltosChart struct {
	ChartName        string        `yaml:"chartName"` // first, since a merge knows the entry by it
	RepositoryURL    string        `yaml:"repositoryURL"`
	RepositoryName   string        `yaml:"repositoryName"`
	ChartVersion     string        `yaml:"chartVersion"`
	ReleaseName      string        `yaml:"releaseName"`
	ReleaseNamespace string        `yaml:"releaseNamespace"`
	Access           sveltosAccess `yaml:"registryCredentialsConfig,omitempty"`
}

type sveltosAccess struct {
	PlainHTTP   bool       `yaml:"plainHTTP,omitempty"`
	CA          *reference `yaml:"ca,omitempty"`
	Credentials *reference `yaml:"credentials,omitempty"`
}

// sveltos always uses oci://, since Sveltos fetches a classic index without the CA. Its doLogin, in
// controllers/handlers_helm.go, passes Helm no plainHTTP, and with a CA its pulls ignore that field too.
func sveltos(p *plan) {
	if !slices.Contains(p.site.addresses(), p.at) {
		p.note("Sveltos logs in only over HTTPS, so the profiles use that on the same port. If listen or a proxy keeps that to HTTP, pick another --address.")
	}
	if p.site.Login {
		p.noteLogin(". Put it in the Secret that the profiles name:", p.createRegistryLogin(loginResource))
	}
	for _, chart := range p.site.Charts {
		if chart.Version == "" {
			p.warn("%s has no profile, since no version of it is stored yet; run atoll sync, and then this again", chart.Name)
		}
	}
	p.manifest(p.sveltosResources(nil))
	p.adaptToDir = p.adaptProfiles
	p.note("A profile installs nothing until a cluster has the label of its name:", shell("kubectl", "label", "sveltoscluster", "CLUSTER", "PROFILE=install"))
	if p.Dir == "" {
		p.note("These name the newest versions, to which Sveltos upgrades the labelled clusters. With --dir, a profile keeps the version that it has.")
	}
}

// sveltosResources keeps the choices of the profiles that were saved, which go by their names.
func (p *plan) sveltosResources(saved map[string]savedProfile) []any {
	var resources []any
	access := sveltosAccess{PlainHTTP: p.plainHTTP()}
	if p.needsCA() {
		resources = append(resources, p.caSecret())
		access.CA = &reference{Name: caResource, Namespace: p.opts.Namespace}
	}
	if p.site.Login {
		access.Credentials = &reference{Name: loginResource, Namespace: p.opts.Namespace}
	}
	for _, chart := range p.site.Charts {
		if chart.Version == "" {
			continue
		}
		name := resourceName(chart.Name)
		release := releaseName(chart)
		spec := clusterProfileSpec{
			StopMatchingBehavior: saved[name].stopMatchingBehavior(),
			HelmCharts: []sveltosChart{{
				RepositoryURL: p.ociURL(chart.folder()), RepositoryName: resourceName(chart.folder()),
				ChartName: path.Base(chart.Name), ChartVersion: saved[name].version(chart),
				ReleaseName: release, ReleaseNamespace: release, Access: access,
			}},
		}
		spec.ClusterSelector.MatchLabels = map[string]string{name: "install"}
		resources = append(resources, resource{APIVersion: "config.projectsveltos.io/v1beta1", Kind: profileKind, Metadata: metadata{Name: name}, Spec: spec})
	}
	return resources
}

var punctuation = regexp.MustCompile(`[._]+`)

// releaseName returns a name that serves for a release and for its namespace.
func releaseName(chart Chart) string {
	const limit = 53 // Helm's
	name := punctuation.ReplaceAllString(path.Base(chart.Name), "-")
	return strings.TrimRight(name[:min(len(name), limit)], "-")
}
