package setup

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// The resources of Argo CD's own that get patches.
var (
	argoTLSCerts   = object{apiVersion: "v1", kind: "ConfigMap", name: "argocd-tls-certs-cm"}
	argoRepoServer = object{apiVersion: "apps/v1", kind: "Deployment", name: "argocd-repo-server"}
)

// The repo server's own container, in Argo CD's manifests and in its Helm chart.
const (
	repoServerContainer       = "argocd-repo-server"
	chartsRepoServerContainer = "repo-server"
)

// A patch's name ends in that of its container.
const (
	caPatchPrefix    = "atoll-argocd-sidecar-"
	loginPatchPrefix = "atoll-argocd-login-"
	proxyPatchPrefix = "atoll-argocd-proxy-"
)

func isRepoServer(container string) bool {
	return container == repoServerContainer || container == chartsRepoServerContainer
}

// patchContainers gives the repo server and each sidecar patches that share nothing with another's.
// A container that is not there gets no image, which the API server refuses.
func (p *plan) patchContainers(containers []string) {
	if !slices.ContainsFunc(containers, isRepoServer) {
		containers = append([]string{repoServerContainer}, containers...)
	}
	for _, name := range containers {
		if !validLabel(name) {
			continue
		}
		p.patchRoots(name)
		if p.site.Login {
			p.patchLogin(name)
		}
		if p.viaProxy() {
			p.patchArgoProxy(name)
		}
	}
}

// patchAsInDir makes the containers' patches again, with the containers and the --no-proxy hosts of earlier runs too.
func (p *plan) patchAsInDir() {
	containers := p.containersInDir()
	var kept []string
	for _, name := range containers {
		kept = append(kept, p.noProxyOfPatch(proxyPatchPrefix+name)...)
	}
	p.opts.NoProxy = append(kept, p.opts.NoProxy...)
	p.warnOfGit("Argo CD")
	p.Patches = slices.DeleteFunc(p.Patches, func(patch Patch) bool { return patch.Path != tlsCertsPatch+patchExtension })
	p.patchContainers(append(containers, p.opts.Sidecars...))
}

// containersInDir returns those that have a patch in the folder.
func (p *plan) containersInDir() []string {
	var names []string
	for _, prefix := range []string{caPatchPrefix, loginPatchPrefix, proxyPatchPrefix} {
		files, _ := fs.Glob(os.DirFS(p.Dir), prefix+"*"+patchExtension) // only a bad pattern fails
		for _, file := range files {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(file, prefix), patchExtension))
		}
	}
	return names
}

// unlessSet guards a variable of the user's own, which the patch would replace and its undo remove.
func (p *plan) unlessSet(container, variable, ours string) func(command string) string {
	path := fmt.Sprintf(`jsonpath={.spec.template.spec.containers[?(@.name==%q)].env[?(@.name==%q)]}`, container, variable)
	return unlessAnother(p.kubectl("get", argoRepoServer.String(), "--output", path), ours,
		"the container "+container+" has another "+variable+", which this patch would replace; remove that first")
}

// unlessAnother returns a guard that runs a command only while read prints nothing, or something that holds ours.
func unlessAnother(read, ours, refusal string) func(command string) string {
	return func(command string) string {
		return fmt.Sprintf(`case "$(%s)" in ''|*%s*) %s ;; *) %s >&2; false ;; esac`, read, shell(ours), command, shell("echo", refusal))
	}
}
