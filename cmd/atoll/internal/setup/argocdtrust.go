package setup

import (
	"fmt"
	"strings"
)

const tlsCertsPatch = "atoll-argocd-tls-certs"

func (p *plan) patchTLSCerts() {
	host := p.at.Hostname()
	switch {
	case !p.needsCA():
	case strings.Contains(host, ":"):
		p.warn("Argo CD keeps a CA under its host's name, which cannot be an IPv6 address; use an address with a name")
	default:
		p.patch(patchSpec{
			name:   tlsCertsPatch,
			text:   "Argo CD needs this patch to trust " + p.Server + "'s CA.",
			target: argoTLSCerts,
			change: patchBody{Data: map[string]*string{host: &p.site.CA}},
			undo:   patchBody{Data: map[string]*string{host: nil}},
			guard:  p.unlessHostHasCA,
		})
	}
}

// unlessHostHasCA runs a command only while Argo CD has no CA for Atoll's host. It has one
// entry for all of a host's ports, on another of which there may be a Git server.
func (p *plan) unlessHostHasCA(command string) string {
	host := p.at.Hostname()
	entry := p.kubectl("get", argoTLSCerts.String(), "--output", "jsonpath={.data."+strings.ReplaceAll(host, ".", `\.`)+"}")
	lines := strings.Split(strings.TrimSpace(p.site.CA), "\n")
	signature := lines[len(lines)-3] // the last line that is always full
	refusal := shell("echo", argoTLSCerts.name+" has another CA for "+host+"; add this one to that entry, or undo the patch first if that is an old CA of Atoll")
	return fmt.Sprintf(`case "$(%s)" in '') %s ;; *%s*) ;; *) %s >&2; false ;; esac`, entry, command, shell(signature), refusal)
}

// patchRoots is for all that does not read argocd-tls-certs-cm: plugins, kustomize, and Helm for a chart's oci:// dependencies.
func (p *plan) patchRoots(name string) {
	roots := p.podRoots()
	if roots == "" {
		return
	}
	change, undo := caChange(name, roots)
	p.patch(patchSpec{
		name:   caPatchPrefix + name,
		text:   "The container " + name + " needs this patch to trust " + p.Server + "'s CA.",
		target: argoRepoServer,
		change: change,
		undo:   undo,
	})
}
