package setup

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// The resources of Argo CD's own that have to know the CA.
var (
	argoTLSCerts   = object{apiVersion: "v1", kind: "ConfigMap", name: "argocd-tls-certs-cm"}
	argoRepoServer = object{apiVersion: "apps/v1", kind: "Deployment", name: "argocd-repo-server"}
)

const (
	tlsCertsPatch      = "atoll-argocd-tls-certs"
	sidecarPatchPrefix = "atoll-argocd-sidecar-"
)

func (p *plan) patchTLSCerts() {
	host := p.at.Hostname()
	switch {
	case !p.needsCA():
	case strings.Contains(host, ":"):
		p.warn("Argo CD keeps a CA under its host's name, which cannot be an IPv6 address; use an address with a name")
	default:
		p.patch(patchSpec{
			name:   tlsCertsPatch,
			text:   "Argo CD needs this patch to trust Atoll's CA.",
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

// patchSidecars gives each container a patch that shares nothing with another's.
// A container that is not there gets no image, which the API server refuses.
func (p *plan) patchSidecars(names []string) {
	for _, name := range names {
		if name == "" || !p.needsCA() {
			continue
		}
		change, undo := caChange(name, p.site.CA)
		p.patch(patchSpec{
			name:   sidecarPatchPrefix + name,
			text:   "The container " + name + " needs this patch to trust Atoll's CA.",
			target: argoRepoServer,
			change: change,
			undo:   undo,
		})
	}
}

// sidecarsInDir returns the containers whose patches are in the folder.
func (p *plan) sidecarsInDir() []string {
	var names []string
	files, _ := fs.Glob(os.DirFS(p.Dir), sidecarPatchPrefix+"*"+patchExtension) // only a bad pattern fails
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(file, sidecarPatchPrefix), patchExtension)
		if validLabel(name) {
			names = append(names, name)
		}
	}
	return names
}
