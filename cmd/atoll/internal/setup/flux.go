package setup

import (
	"path"
	"slices"

	"github.com/atoll/atoll/config/naming"
)

// helmRepositorySpec is https://fluxcd.io/flux/components/source/helmrepositories/.
type helmRepositorySpec struct {
	Type          string     `yaml:"type,omitempty"`
	URL           string     `yaml:"url"`
	Interval      string     `yaml:"interval"`
	Insecure      bool       `yaml:"insecure,omitempty"` // plain HTTP; only for type oci
	CertSecretRef *reference `yaml:"certSecretRef,omitempty"`
	SecretRef     *reference `yaml:"secretRef,omitempty"`
}

func flux(p *plan) {
	// Flux reads a repository's Secrets from its namespace alone, so a tenant has its own of everything.
	tenant := p.opts.Tenant
	if tenant != "" {
		p.opts.Namespace = tenant
		p.instance = tenant
	}
	p.manifest(p.fluxResources())
	// There are two Secrets, since an OCIRepository reads only the type dockerconfigjson.
	if p.site.Login {
		p.noteLogin(". Put it in the Secret that a HelmRepository names, and in the one for an OCIRepository:",
			p.applySecret(p.createLogin(loginResource, nil)), p.applySecret(p.createRegistryLogin(registryLoginResource)))
	}
	if tenant == "" {
		p.patchFlux()
	}
}

// fluxResources has a HelmRepository for each repository. Flux also takes from it the login for a dependency of a
// chart in Git, and insecure for plain HTTP. For that it must be in the namespace of the chart's GitRepository.
func (p *plan) fluxResources() []any {
	var resources []any
	if p.needsCA() {
		resources = append(resources, p.caSecret())
	}
	for _, folder := range p.site.folders() {
		resources = append(resources, p.helmRepository(folder, p.oci()))
	}
	// A signature holds only for the upstream's bytes, and Flux checks one only in a registry.
	for _, folder := range p.site.ociFolders() {
		resources = append(resources, p.helmRepository(path.Join(naming.Original, folder), true))
	}
	return resources
}

func (p *plan) helmRepository(folder string, oci bool) resource {
	spec := helmRepositorySpec{URL: p.classicURL(folder), Interval: "10m"}
	if oci {
		spec.Type = "oci"
		spec.URL = p.ociURL(folder)
		spec.Insecure = p.plainHTTP()
	}
	if p.needsCA() {
		spec.CertSecretRef = &reference{Name: caResource}
	}
	if p.site.Login {
		spec.SecretRef = &reference{Name: loginResource}
	}
	repository := p.resource("source.toolkit.fluxcd.io/v1", "HelmRepository", resourceName(folder))
	repository.Spec = spec
	return repository
}

// ociFolders returns the path of each repository whose charts come from a registry.
func (s Site) ociFolders() []string {
	s.Charts = slices.DeleteFunc(slices.Clone(s.Charts), func(c Chart) bool { return !c.OCI })
	return s.folders()
}
