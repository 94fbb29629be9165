package setup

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
	var resources []any
	spec := helmRepositorySpec{Interval: "10m"}
	if p.needsCA() {
		resources, spec.CertSecretRef = append(resources, p.caSecret()), &reference{Name: caResource}
	}
	if p.site.Login {
		spec.SecretRef = &reference{Name: loginResource}
		p.note("Atoll needs a login. Put it in the Secret that the repositories name:", p.applySecret(p.createLogin(loginResource, nil)))
	}
	for _, folder := range p.site.folders() {
		if spec.URL = p.classicURL(folder); p.oci() {
			spec.Type, spec.URL, spec.Insecure = "oci", p.ociURL(folder), p.plainHTTP()
		}
		repository := p.resource("source.toolkit.fluxcd.io/v1", "HelmRepository", resourceName(folder))
		repository.Spec = spec
		resources = append(resources, repository)
	}
	p.manifest(resources)
}
