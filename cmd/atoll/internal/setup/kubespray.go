package setup

import "github.com/atoll/atoll/config/naming"

type kubesprayVariables struct {
	Registries []kubesprayRegistry `yaml:"containerd_registries_mirrors"`
	Downloads  map[string]string   `yaml:",inline"`
}

// kubesprayRegistry fills roles/container-engine/containerd/templates/hosts.toml.j2.
type kubesprayRegistry struct {
	Prefix  string            `yaml:"prefix"`
	Server  *string           `yaml:"server,omitempty"`
	Mirrors []kubesprayMirror `yaml:"mirrors"`
}

type kubesprayMirror struct {
	Host         string   `yaml:"host"`
	Capabilities []string `yaml:"capabilities,flow"`
	CA           []string `yaml:"ca,omitempty,flow"`
	OverridePath bool     `yaml:"override_path,omitempty"`
}

func kubespray(p *plan) {
	const nodeCA = "/etc/containerd/" + caName
	var ca []string
	if p.needsCA() {
		ca = []string{nodeCA}
		p.file(caName, p.site.CA)
		p.note("Before cluster.yml, copy the CA to every node:",
			shell("ansible", "all", "--inventory", "INVENTORY", "--become", "-m", "copy", "-a", "src={{inventory_dir}}/"+caName+" dest=/etc/containerd/ mode=0644"))
		p.note("kubespray takes a mirror's ca from 2.28 on. An older one drops it with no warning, so there add the CA to each node's own roots, or pick an http address with --address.")
	}
	var registries []kubesprayRegistry
	for _, r := range p.routes() {
		registry := kubesprayRegistry{Prefix: r.registry, Mirrors: []kubesprayMirror{{Host: r.url, Capabilities: r.capabilities, CA: ca, OverridePath: r.hasPath}}}
		switch {
		case r.only:
			registry.Server = new(p.at.String())
		case r.registry == anyHost || r.registry == naming.DockerHub:
			registry.Server = new("") // containerd's own choice, where the template's https://PREFIX is no registry
		}
		registries = append(registries, registry)
	}
	p.mainFile("group_vars/all/containerd.yml", p.yaml(kubesprayVariables{registries, p.downloadURLs()}))

	p.note("The paths are relative to the inventory's folder. Set containerd_registries_mirrors in no other file, such as offline.yml, since Ansible takes only one list.")
	p.note("Leave kube_image_repo and its like unchanged.")
	if p.site.Login {
		p.noteLogin(". Add it to each of Atoll's mirrors, where it is kept when this runs again:",
			`header: {authorization: "Basic {{ (atoll_username ~ ':' ~ atoll_password) | b64encode }}"}`)
		p.note("kubespray takes a mirror's header from 2.29 on. An older one drops it with no warning, so there use imagePullSecrets, or set anonymous: pull under Atoll's auth.")
	}
	p.explainDownloads()
}
