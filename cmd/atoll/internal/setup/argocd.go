package setup

import (
	"strconv"
	"strings"
)

const argoSecretType = "argocd.argoproj.io/secret-type"

var argoApplyFlags = []string{"--server-side", "--field-manager", "atoll"}

// argocd follows https://argo-cd.readthedocs.io/en/stable/operator-manual/declarative-setup/.
func argocd(p *plan) {
	var resources []any
	for _, folder := range p.site.folders() {
		secret := p.resource("v1", "Secret", resourceName(folder))
		secret.Metadata.Labels = map[string]string{argoSecretType: "repository"}
		secret.StringData = p.argoRepository(folder)
		resources = append(resources, secret)
	}
	p.manifest(resources, argoApplyFlags...)
	p.fit = func(*record) []File {
		p.patchSidecars(p.sidecarsInDir())
		return []File{p.fitManifest(resources, p.keepArgoCDsOwn())}
	}
	p.patchTLSCerts()
	p.patchSidecars(p.opts.Sidecars)

	if p.needsCA() && p.Dir == "" {
		p.noteHowToKeepArgoCDsOwn()
	}
	switch {
	case p.needsCA() && len(p.opts.Sidecars) == 0:
		p.note("A plugin's sidecar does not read argocd-tls-certs-cm, and neither does Helm for a chart's oci:// dependencies. " +
			"--sidecar CONTAINER gives a patch that mounts the CA there; for dependencies, the container is argocd-repo-server.")
	case p.plainHTTP() && p.oci():
		p.note("insecureOCIForceHttp is for Argo CD 3.5 and later; for an older one, use an https address. A plugin has to pass --plain-http to Helm itself.")
	}
	if p.site.Login {
		p.note("Atoll needs a login. Put it in a template for all its repositories:", p.loginCommand(p.argoRepository("")),
			p.kubectl("label", "secret", loginResource, argoSecretType+"=repo-creds"))
	}
}

// argoRepository returns a repository's fields. It spells out those that are false, since
// applying a Secret never removes a key that came in stringData.
func (p *plan) argoRepository(folder string) map[string]string {
	url := p.classicURL(folder)
	if p.oci() {
		url = strings.TrimPrefix(p.ociURL(folder), "oci://")
	}
	return map[string]string{
		"type": "helm", "name": resourceName(folder), "url": url,
		"enableOCI": strconv.FormatBool(p.oci()), "insecureOCIForceHttp": strconv.FormatBool(p.oci() && p.plainHTTP()),
	}
}
