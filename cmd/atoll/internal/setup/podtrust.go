package setup

// podCAFile is in a folder whose every file Go programs such as Helm add to the system's
// roots. SSL_CERT_FILE or SSL_CERT_DIR would replace roots, or the container's own value.
// The other such folder, /etc/ssl/certs, is often a read-only volume, with no room for a mount.
//
// A container with an SSL_CERT_DIR of its own must add this folder to it. Programs that are not written in Go need
// the file's path, as in curl --cacert.
const podCAFile = "/etc/pki/tls/certs/" + caName

// podRoots returns the CAs that a pod has to trust, or "" if there is none.
func (p *plan) podRoots() string {
	var roots string
	if p.needsCA() {
		roots = p.site.CA
	}
	if p.transparent() {
		roots += p.site.Transparent.CA
	}
	return roots
}

// caChange returns a Deployment's patch that has a container trust these CAs, and the one that undoes it. They are
// in an annotation of the pod, so the pod needs no resource that could be deleted, and a new CA restarts it.
func caChange(name, pem string) (change, undo patchBody) {
	annotation := caResource + "/" + name
	volumeName := resourceName("ca-" + name)
	file := downwardFile{Path: caName}
	file.FieldRef.FieldPath = "metadata.annotations['" + annotation + "']"

	change = mountPatch(name, nil, map[string]*string{annotation: &pem},
		volume{Name: volumeName, DownwardAPI: &downwardAPI{Items: []downwardFile{file}}},
		volumeMount{MountPath: podCAFile, Name: volumeName, SubPath: caName, ReadOnly: true})
	undo = mountPatch(name, nil, map[string]*string{annotation: nil},
		volume{Name: volumeName, Directive: "delete"},
		volumeMount{MountPath: podCAFile, Directive: "delete"})
	return change, undo
}

func mountPatch(name string, env []envVar, annotations map[string]*string, v volume, mount volumeMount) patchBody {
	var spec deploymentSpec
	spec.Template.Metadata.Annotations = annotations
	spec.Template.Spec.Containers = []container{{Name: name, Env: env, VolumeMounts: []volumeMount{mount}}}
	spec.Template.Spec.Volumes = []volume{v}
	return patchBody{Spec: spec}
}
