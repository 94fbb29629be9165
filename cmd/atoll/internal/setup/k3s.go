package setup

import "strings"

// k3sRegistries is https://docs.k3s.io/installation/private-registry, which RKE2 shares.
type k3sRegistries struct {
	Mirrors map[string]k3sMirror `yaml:"mirrors"`
	Configs map[string]k3sConfig `yaml:"configs,omitempty"`
}

type k3sMirror struct {
	Endpoint []string `yaml:"endpoint"`
}

type k3sConfig struct {
	TLS struct {
		CAFile string `yaml:"ca_file"`
	} `yaml:"tls"`
}

const (
	registriesName = "registries.yaml"
	noFallbackName = "config.yaml.d/50-atoll.yaml"
)

func k3s(p *plan) {
	rancher(p, "k3s", "k3s-agent")
	k3d := []string{"k3d", "cluster", "create", "--registry-config", p.path(registriesName)}
	if p.needsCA() {
		k3d = append(k3d, "--volume", p.path(caName)+":"+p.path(caName))
	}
	if p.site.Offline {
		k3d = append(k3d, "--k3s-arg", "--disable-default-registry-endpoint@server:*;agent:*")
	}
	p.note("k3d takes them when it makes a cluster:", shell(k3d...))
}

func rke2(p *plan) { rancher(p, "rke2-server", "rke2-agent") }

func rancher(p *plan, server, agent string) {
	file := k3sRegistries{Mirrors: map[string]k3sMirror{}}
	for _, r := range p.routes() {
		file.Mirrors[strings.Replace(r.registry, anyHost, "*", 1)] = k3sMirror{Endpoint: []string{r.url}}
	}
	if p.needsCA() {
		var settings k3sConfig
		settings.TLS.CAFile = p.path(caName)
		file.Configs = map[string]k3sConfig{p.at.Host: settings}
		p.file(caName, p.site.CA)
	}
	p.mainFile(registriesName, p.yaml(file))
	if p.site.Offline {
		p.file(noFallbackName, p.yaml(map[string]bool{"disable-default-registry-endpoint": true}))
	}

	p.noteNewRegistries()
	if p.site.Login {
		login := map[string]map[string]string{"auth": {"username": "USER", "password": "PASSWORD"}}
		p.noteLogin(". Add it under configs in "+registriesName+", where it is kept when this runs again:",
			strings.TrimSpace(p.yaml(map[string]map[string]map[string]string{p.at.Host: login})))
	}
	p.note("Every node needs these files, at the same paths, and then a restart (of "+agent+" on an agent):", shell("systemctl", "restart", server))
}
