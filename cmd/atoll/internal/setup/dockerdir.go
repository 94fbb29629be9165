package setup

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// adaptDocker adapts the files to this machine's dockerd, and to what is in its folder already.
func (p *plan) adaptDocker(last *record) []File {
	if p.viaProxy() {
		earlier := append(p.noProxyOfDropIn(), strings.Split(p.daemonInDir().Proxies.NoProxy, ",")...)
		p.opts.NoProxy = append(p.usersNoProxy(earlier), p.opts.NoProxy...)
		p.Files = nil
		p.Notes = nil
		p.configureDocker(p.site.Login || dockerdRefusesProxies())
	}
	return p.adaptHostsDir(last)
}

// dockerdRefusesProxies reports whether this machine has a dockerd that would not start with that key in daemon.json.
func dockerdRefusesProxies() bool {
	const firstWithProxies = 23
	printed, _ := exec.Command("dockerd", "--version").Output() // with no dockerd here, the files are for another machine
	var major int
	_, err := fmt.Sscanf(string(printed), "Docker version %d.", &major)
	return err == nil && major < firstWithProxies
}

// daemonInDir returns the settings in the folder's daemon.json.
func (p *plan) daemonInDir() (daemon dockerDaemon) {
	text, err := config.ReadText(p.path(daemonName))
	if err != nil || json.Unmarshal(text, &daemon) != nil {
		return dockerDaemon{} // there is none, or dockerd will say what is wrong with it
	}
	return daemon
}

// reviewDocker warns of the user's settings in daemon.json that a hosts.toml puts out of force.
func (p *plan) reviewDocker() (warnings []string) {
	daemon := p.daemonInDir()
	const ignored = "with the containerd image store, dockerd now ignores your %s in %s; %s in %s"
	ours := p.dockerDaemon().Mirrors
	for _, host := range p.upstreams() {
		file := p.path(certsDir + "/" + host + "/" + hostsName)
		if slices.Contains(daemon.Insecure, host) {
			warnings = append(warnings, fmt.Sprintf(ignored, host, "insecure-registries", "add its URL as a host, with skip_verify for HTTPS,", file))
		}
		if host == naming.DockerHub && slices.ContainsFunc(daemon.Mirrors, func(mirror string) bool { return !slices.Contains(ours, mirror) }) {
			warnings = append(warnings, fmt.Sprintf(ignored, "other mirrors", "registry-mirrors", "add them as hosts", file))
		}
	}
	return warnings
}
