package setup

import (
	"net/url"
	"strconv"
	"strings"
)

const argoSecretType = "argocd.argoproj.io/secret-type"

// The templates serve the URLs that have no Secret, such as those under original/. With a dot, neither is a resourceName.
const (
	argoHelmTemplate = "atoll.helm"
	argoOCITemplate  = "atoll.oci"
)

var argoApplyFlags = []string{"--server-side", "--field-manager", "atoll"}

// argocd follows https://argo-cd.readthedocs.io/en/stable/operator-manual/declarative-setup/.
//
// Argo CD can name every chart at Atoll in each of these ways:
//
//   - https://ADDRESS/PATH with a chart, as a classic repository
//   - ADDRESS/PATH with a chart, as a registry
//   - oci://ADDRESS/PATH/NAME with "path: .", as an OCI source. At a digest, original/ goes before PATH.
func argocd(p *plan) {
	resources := p.argoSecrets()
	p.manifest(resources, argoApplyFlags...)
	p.patchTLSCerts()
	p.patchContainers(p.opts.Sidecars)
	p.adaptToDir = func(*record) []File {
		p.patchAsInDir()
		return []File{p.adaptManifest(resources, p.keepArgoCDsOwn())}
	}

	if p.needsCA() && p.Dir == "" {
		p.noteHowToKeepArgoCDsOwn()
	}
	if p.site.Login {
		p.noteArgoLogin()
	}
	if p.transparent() {
		p.noteArgoTransparency()
	}
	if len(p.Patches) > 0 && len(p.opts.Sidecars) == 0 {
		p.note("A plugin's sidecar needs patches of its own, which --sidecar CONTAINER gives. " +
			"If Argo CD's Helm chart installed it, add --sidecar " + chartsRepoServerContainer + ", which is the repo server's name there.")
	}
	p.noteArgoLimits()
}

func (p *plan) argoSecrets() []any {
	var secrets []any
	for _, folder := range p.site.folders() {
		secrets = append(secrets, p.argoSecret(resourceName(folder), "repository", p.argoRepository(folder)))
	}
	// With a login, the user makes the templates. Of two for one URL, Argo CD takes either.
	if len(secrets) > 0 && !p.site.Login {
		secrets = append(secrets,
			p.argoSecret(argoHelmTemplate, "repo-creds", p.argoHelm(p.location("")+"/")),
			p.argoSecret(argoOCITemplate, "repo-creds", p.argoOCI(p.ociURL("")+"/")))
	}
	return secrets
}

func (p *plan) argoSecret(name, secretType string, fields map[string]string) resource {
	secret := p.resource("v1", "Secret", name)
	secret.Metadata.Labels = map[string]string{argoSecretType: secretType}
	secret.StringData = fields
	return secret
}

func (p *plan) argoRepository(folder string) map[string]string {
	address := p.classicURL(folder)
	if p.oci() {
		address = strings.TrimPrefix(p.ociURL(folder), "oci://")
	}
	fields := p.argoHelm(address)
	fields["name"] = resourceName(folder)
	return fields
}

// argoHelm returns the fields for a Helm repository, which is a registry if its address has no scheme.
// It spells out those that are false, since applying a Secret never removes a key that came in stringData.
func (p *plan) argoHelm(address string) map[string]string {
	registry := !strings.Contains(address, "://")
	return map[string]string{
		"type":                 "helm",
		"url":                  address,
		"enableOCI":            strconv.FormatBool(registry),
		"insecureOCIForceHttp": strconv.FormatBool(registry && p.plainHTTP()),
	}
}

// argoOCI returns the fields for the sources that Argo CD pulls without Helm, whose repoURL begins with oci://.
func (p *plan) argoOCI(address string) map[string]string {
	return map[string]string{
		"type":                 "oci",
		"url":                  address,
		"insecureOCIForceHttp": strconv.FormatBool(p.plainHTTP()),
	}
}

func (p *plan) noteArgoLimits() {
	// Argo CD compares what url.Parse makes of two URLs, and with no scheme an IP address and a port are none.
	_, err := url.Parse(p.at.Host)
	if err != nil && (p.plainHTTP() || p.site.Login) {
		p.warn("Argo CD finds no Secret for %s/PATH, so it lacks the login or plain HTTP there; use an address whose name begins with a letter", p.at.Host)
	}
	if !p.plainHTTP() {
		return
	}
	if p.inRegistry() {
		p.note("Over plain HTTP, kustomize's helmCharts cannot use a registry, and a plugin has to pass --plain-http to Helm. Before Argo CD 3.5, use HTTPS.")
		return
	}
	p.note("Over plain HTTP, kustomize's helmCharts cannot use oci://, so name " + p.classicURL("PATH") + " there. " +
		"A plugin has to pass --plain-http to Helm. Before Argo CD 3.5, use an https address.")
	if !p.oci() {
		p.warn("Argo CD cannot build a chart that has a Chart.lock and an http:// dependency; use an https address, or rewrite: oci")
	}
}
