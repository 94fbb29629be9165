package setup

import (
	"slices"
	"strings"
)

// dockerConfigDir is where a container gets the login for Helm, which falls back on Docker's.
// Helm's own file has to stay writable, for the helm registry login that Argo CD runs.
const dockerConfigDir = "/etc/atoll-docker"

// noteArgoLogin gives a template for each way to spell a URL. Argo CD sends its login to every URL
// that begins like it, so each ends in a slash: atoll.corp is also how atoll.corp.example begins.
//
// A project that lists its sourceRepos must allow these URLs too, or its charts' dependencies may get no login.
func (p *plan) noteArgoLogin() {
	commands := []string{p.kubectl("delete", "secret", argoHelmTemplate, argoOCITemplate, "--ignore-not-found")}
	var names []string
	add := func(name string, fields map[string]string) {
		names = append(names, name)
		commands = append(commands, p.applySecret(p.createLogin(name, fields)))
	}
	add(loginResource, p.argoHelm(p.location("")+"/"))
	if !p.inRegistry() {
		add(loginResource+".classic", p.argoHelm(p.classicURL("")+"/"))
	}
	add(loginResource+".oci", p.argoOCI(p.ociURL("")+"/"))
	label := p.kubectl(slices.Concat([]string{"label", "--overwrite", "secret"}, names, []string{argoSecretType + "=repo-creds"})...)

	if slices.Contains(p.site.folders(), "") { // whose URL has no slash
		commands = append(commands, p.applySecret(p.createLogin(resourceName(""), nil)))
	}
	commands = append(commands, p.applySecret(p.createRegistryLogin(registryLoginResource)), label)
	p.noteLogin(". These commands set it, or change it:", strings.Join(commands, " &&\n"))
	p.note("kustomize sends no login for a remote file, nor for an entry of helmCharts unless its repo is " + p.ociURL("PATH") + ".")
}

// patchLogin is for the Helm that a plugin or kustomize runs, which gets none of Argo CD's logins.
// The container starts without the Secrets too.
//
// DOCKER_CONFIG hides a ~/.docker/config.json. A container that has one needs Atoll's login added to that, and not
// this patch.
func (p *plan) patchLogin(name string) {
	env := []envVar{{Name: "DOCKER_CONFIG", Value: dockerConfigDir}}
	if !isRepoServer(name) {
		env = append(env, fromLogin("ATOLL_USERNAME", "username"), fromLogin("ATOLL_PASSWORD", "password"))
	}
	var removed []envVar
	for _, variable := range env {
		removed = append(removed, envVar{Name: variable.Name, Directive: "delete"})
	}
	volumeName := resourceName("login-" + name)
	file := &secretVolume{SecretName: registryLoginResource, Items: []secretFile{{Key: ".dockerconfigjson", Path: "config.json"}}, Optional: true}
	change := mountPatch(name, env, nil,
		volume{Name: volumeName, Secret: file},
		volumeMount{MountPath: dockerConfigDir, Name: volumeName, ReadOnly: true})
	undo := mountPatch(name, removed, nil,
		volume{Name: volumeName, Directive: "delete"},
		volumeMount{MountPath: dockerConfigDir, Directive: "delete"})
	p.patch(patchSpec{
		name:   loginPatchPrefix + name,
		text:   "Where kustomize or a plugin runs Helm, the container " + name + " needs this patch to log in.",
		target: argoRepoServer,
		change: change,
		undo:   undo,
		guard:  p.unlessSet(name, "DOCKER_CONFIG", dockerConfigDir),
	})
}

func fromLogin(variable, key string) envVar {
	return envVar{Name: variable, ValueFrom: &envSource{secretKey{Name: loginResource, Key: key, Optional: true}}}
}
