package setup

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

const daemonName = "daemon.json"

// dockerDaemon is https://docs.docker.com/reference/cli/dockerd/#daemon-configuration-file.
type dockerDaemon struct {
	Insecure []string `json:"insecure-registries,omitempty"`
	Mirrors  []string `json:"registry-mirrors,omitempty"`
}

func docker(p *plan) {
	var daemon dockerDaemon
	if p.plainHTTP() {
		daemon.Insecure = []string{p.at.Host}
	}
	// dockerd asks a mirror for Docker Hub's images by their bare names.
	if p.site.DefaultUpstream == naming.DockerHub {
		daemon.Mirrors = []string{p.at.String()}
	}
	p.trustInCertsD()
	if len(daemon.Insecure)+len(daemon.Mirrors) > 0 {
		text, err := json.MarshalIndent(daemon, "", "  ")
		p.err = errors.Join(p.err, err)
		p.mainFile(daemonName, string(text)+"\n")
		p.note("dockerd reads daemon.json again on a reload. In Docker Desktop, its text goes under Settings, Docker Engine.", shell("systemctl", "reload", "docker"))
	} else {
		p.Main = File{Path: daemonName, Content: "{}\n"} // dockerd would not start on the CA in its place
	}

	p.warnOfBareHost()
	if daemon.Mirrors == nil {
		p.note("For Docker Hub's images to come through Atoll by their own names, set defaultUpstream: docker.io in Atoll's config, and run this again.")
	} else if p.site.Offline {
		p.warn("dockerd asks Docker Hub for whatever its mirror lacks, and has no setting against that; put Atoll's address in the name, or block it in the firewall")
	}
	p.note("dockerd has mirrors only for Docker Hub. For other registries, put Atoll's address in front:", shell("docker", "pull", p.at.Host+"/registry.k8s.io/pause:3.10"))
	if p.site.Login {
		p.note("Atoll needs a login, which dockerd sends only for names that begin with Atoll's address:", shell("docker", "login", p.at.Host))
	}
}

// trustInCertsD adds the CA where both Docker and Podman look for it.
func (p *plan) trustInCertsD() {
	if p.needsCA() {
		p.file("certs.d/"+p.at.Host+"/"+caName, p.site.CA)
	}
}

// warnOfBareHost is for clients that have Atoll's host in an image's name.
func (p *plan) warnOfBareHost() {
	if !strings.ContainsAny(p.at.Host, ".:") && p.at.Host != "localhost" {
		p.warn("an image name that begins with %s/ is read as Docker Hub's; use an address with a dot or a port", p.at.Host)
	}
}
