package setup

import "github.com/atoll/atoll/config/naming"

// registriesConf is containers-registries.conf(5).
type registriesConf struct {
	Registries []podmanRegistry `toml:"registry"`
}

type podmanRegistry struct {
	Prefix string `toml:"prefix"`
	podmanEndpoint
	Mirrors []podmanEndpoint `toml:"mirror,omitempty"`
}

type podmanEndpoint struct {
	Location string `toml:"location"`
	Insecure bool   `toml:"insecure,omitempty"`
}

func podman(p *plan) {
	containersImage(p)
	p.note("For one user alone, the folder is ~/.config/containers.")
	if p.site.Login {
		p.noteLogin(":", shell("podman", "login", p.at.Host))
	}
}

func crio(p *plan) {
	containersImage(p)
	if p.site.Login {
		p.noteLogin(". Make a file with it, and name that in CRI-O's global_auth_file:", shell("podman", "login", "--authfile", "/etc/crio/auth.json", p.at.Host))
	}
	p.note("Every node needs these files, and then a restart:", shell("systemctl", "restart", "crio"))
}

// containersImage configures the library that these clients share.
func containersImage(p *plan) {
	var conf registriesConf
	for _, host := range p.ownHosts() {
		conf.Registries = append(conf.Registries, podmanRegistry{Prefix: host, podmanEndpoint: podmanEndpoint{p.at.Host, p.plainHTTP()}})
	}
	for _, host := range p.upstreams() {
		// These clients send no ?ns=, so the upstream goes in the path.
		atoll := podmanEndpoint{p.location(naming.HostSegment(host)), p.plainHTTP()}
		registry := podmanRegistry{Prefix: host, podmanEndpoint: atoll}
		if !p.site.Offline {
			registry.podmanEndpoint = podmanEndpoint{Location: host}
			registry.Mirrors = []podmanEndpoint{atoll}
		}
		conf.Registries = append(conf.Registries, registry)
	}
	p.trustInCertsD()
	p.mainFile("registries.conf.d/50-atoll.conf", p.toml(conf))

	p.warnOfBareHost()
	p.note("These entries outrank those for the same prefix in registries.conf. A registry that is not among them is asked directly, so run this again when Atoll gets a new one.")
}
