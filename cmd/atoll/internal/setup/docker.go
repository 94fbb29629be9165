package setup

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

const (
	daemonName = "daemon.json"
	certsDir   = "certs.d"
)

// dockerDaemon is https://docs.docker.com/reference/cli/dockerd/#daemon-configuration-file.
type dockerDaemon struct {
	Insecure []string      `json:"insecure-registries,omitempty"`
	Mirrors  []string      `json:"registry-mirrors,omitempty"`
	Proxies  dockerProxies `json:"proxies,omitzero"`
}

type dockerProxies struct {
	HTTPS   string `json:"https-proxy"`
	NoProxy string `json:"no-proxy"`
}

func docker(p *plan) {
	// A proxy in daemon.json outranks the variable that holds the login.
	p.configureDocker(p.site.Login)
	p.adaptToDir = p.adaptDocker
	p.review = p.reviewDocker

	p.warnOfBareHost()
	if p.mirrorsHub() && p.site.Offline && !p.answersAsHub() {
		p.warn("with the classic image store, dockerd asks Docker Hub for whatever its mirror lacks, and has no setting against that; put Atoll's address in the name, or block it in the firewall")
	}
}

// mirrorsHub reports whether Atoll can be in registry-mirrors, which dockerd asks for Docker Hub's images by their bare names.
func (p *plan) mirrorsHub() bool { return p.site.DefaultUpstream == naming.DockerHub }

func (p *plan) answersAsHub() bool { return slices.Contains(p.transparentHosts(), hubAPI) }

// configureDocker adds the files and the notes. proxyByDropIn keeps the proxy out of daemon.json.
func (p *plan) configureDocker(proxyByDropIn bool) {
	p.dockerCertsD()
	p.explainTransparent("dockerd")
	daemon := p.dockerDaemon()
	switch {
	case p.viaProxy() && proxyByDropIn:
		p.proxyDropIn("docker")
	case p.viaProxy():
		daemon.Proxies = dockerProxies{HTTPS: p.proxyURL(), NoProxy: p.noProxy()}
		p.note("dockerd takes its proxy at a restart, and gives it to no container. Before Docker 23, it does not start with proxies in daemon.json; "+
			"there, run this with --dir, which then writes a file for systemd.", shell("systemctl", "restart", "docker"))
	case len(daemon.Insecure)+len(daemon.Mirrors) > 0:
		p.note("dockerd reads daemon.json again on a reload.", shell("systemctl", "reload", "docker"))
	}
	text, err := json.MarshalIndent(daemon, "", "  ")
	p.err = errors.Join(p.err, err)
	p.Main = File{Path: daemonName, Content: string(text) + "\n"} // even if it is empty, since dockerd would not start on the CA in its place
	if string(text) != "{}" {
		p.Files = append(p.Files, p.Main)
	}
	p.explainDocker()
}

func (p *plan) dockerDaemon() (daemon dockerDaemon) {
	if p.plainHTTP() {
		daemon.Insecure = []string{p.at.Host}
	}
	if p.mirrorsHub() {
		daemon.Mirrors = append(daemon.Mirrors, p.at.String())
	}
	// The classic store reads no certs.d for Docker Hub, but does for a mirror of that name.
	if p.answersAsHub() {
		daemon.Mirrors = append(daemon.Mirrors, "https://"+hubAPI)
	}
	return daemon
}

// dockerCertsD serves both image stores. The classic one reads only the certificates. See moby's daemon/hosts.go for the other.
func (p *plan) dockerCertsD() {
	p.trustInCertsD()
	if p.needsCA() && p.mirrorsHub() { // the containerd store takes a mirror's CA from the upstream's folder
		p.file(path.Join(certsDir, naming.DockerHub, caName), p.site.CA)
	}
	// There is no _default, since dockerd ignores insecure-registries for each registry that has a mirror.
	p.hostsFolder(certsDir, p.upstreamRoutes(p.upstreams()))
	p.trustTransparentHosts(certsDir)
}

func (p *plan) explainDocker() {
	p.explainDockerStores()
	if p.site.Login {
		p.noteLogin(", which dockerd sends only for names that begin with its address:", shell("docker", "login", p.at.Host))
		p.explainHostsLogin()
	}
	p.explainDockerDesktop()
}

func (p *plan) explainDockerStores() {
	p.note("With the containerd image store, which docker info shows as io.containerd.snapshotter.v1, a current Docker pulls each registry that has a hosts.toml through " + p.Server + ". " +
		"Run this again when Atoll gets a new one.")
	if p.inRegistry() {
		p.note("The classic store takes no mirror with a path. There, put that in front of each name:", shell("docker", "pull", p.location("registry.k8s.io/pause:3.10")))
		return
	}
	if !p.mirrorsHub() && !p.answersAsHub() {
		p.note("For Docker Hub's images to come through Atoll by their own names with the classic store, set defaultUpstream: docker.io in Atoll's config, and run this again.")
	}
	if !p.transparent() {
		p.note("The classic store has mirrors only for Docker Hub. For other registries, put Atoll's address in front:", shell("docker", "pull", p.at.Host+"/registry.k8s.io/pause:3.10"))
	}
}

func (p *plan) explainDockerDesktop() {
	text := "Docker Desktop runs dockerd in a VM, which does not see this machine's /etc/docker. There, daemon.json's text goes under Settings, Docker Engine"
	if p.viaProxy() {
		text += ", and the proxy under Settings, Resources, Proxies"
	}
	text += "."
	if naming.Loopback(p.at.Host) && !p.inRegistry() {
		text += " localhost is that VM, so run Atoll in a container, or give it an address at host.docker.internal."
	}
	if p.needsCA() || p.transparent() {
		p.note(text+" In place of certs.d, add each CA to the system's roots, and restart Docker Desktop. On macOS:",
			shell("sudo", "security", "add-trusted-cert", "-d", "-r", "trustRoot", "-k", "/Library/Keychains/System.keychain", "CA_FILE"))
	} else {
		p.note(text)
	}
}

// trustInCertsD adds the CA where both Docker and Podman look for it.
func (p *plan) trustInCertsD() {
	if p.needsCA() {
		p.file(path.Join(certsDir, p.at.Host, caName), p.site.CA)
	}
}

// warnOfBareHost is for clients that have Atoll's host in an image's name.
func (p *plan) warnOfBareHost() {
	if !strings.ContainsAny(p.at.Host, ".:") && p.at.Host != "localhost" {
		p.warn("an image name that begins with %s/ is read as Docker Hub's; use an address with a dot or a port", p.at.Host)
	}
}
