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

	// sidecarCAFile is in a folder whose every file Go programs such as Helm add to the system's
	// roots. SSL_CERT_FILE or SSL_CERT_DIR would replace roots, or the container's own value.
	// The other such folder, /etc/ssl/certs, is often a read-only volume, with no room for a mount.
	sidecarCAFile = "/etc/pki/tls/certs/" + caName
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

// patchSidecars gives each container a patch that shares nothing with another's. The CA is
// in an annotation of the pod, so the pod needs no resource that could be deleted, and a
// new CA restarts it. A container that is not there gets no image, which the API server refuses.
func (p *plan) patchSidecars(names []string) {
	for _, name := range names {
		if name == "" || !p.needsCA() {
			continue
		}
		annotation := caResource + "/" + name
		volumeName := resourceName("ca-" + name)
		file := downwardFile{Path: caName}
		file.FieldRef.FieldPath = "metadata.annotations['" + annotation + "']"

		p.patch(patchSpec{
			name:   sidecarPatchPrefix + name,
			text:   "The container " + name + " needs this patch to trust Atoll's CA.",
			target: argoRepoServer,
			change: sidecarPatch(name, map[string]*string{annotation: &p.site.CA},
				volume{Name: volumeName, DownwardAPI: &downwardAPI{Items: []downwardFile{file}}},
				volumeMount{MountPath: sidecarCAFile, Name: volumeName, SubPath: caName, ReadOnly: true}),
			undo: sidecarPatch(name, map[string]*string{annotation: nil},
				volume{Name: volumeName, Directive: "delete"},
				volumeMount{MountPath: sidecarCAFile, Directive: "delete"}),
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

func sidecarPatch(name string, annotations map[string]*string, v volume, mount volumeMount) patchBody {
	var spec deploymentSpec
	spec.Template.Metadata.Annotations = annotations
	spec.Template.Spec.Containers = []container{{Name: name, VolumeMounts: []volumeMount{mount}}}
	spec.Template.Spec.Volumes = []volume{v}
	return patchBody{Spec: spec}
}
