package setup

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

const (
	hostCAName = "atoll-transparent-ca.crt"
	dropInName = "atoll-proxy.conf"

	// proxyLoginFile is the user's, since nothing that is generated holds a password.
	proxyLoginFile = "/etc/atoll-proxy.env"

	// hubAPI is where runtimes ask for the images of docker.io.
	hubAPI = "registry-1.docker.io"
)

// transparentHosts returns the hosts under whose names the client is to find Atoll.
func (p *plan) transparentHosts() []string {
	if !p.transparent() {
		return nil
	}
	return p.site.Transparent.Hosts
}

// hostCAs returns the files that a runtime needs in a transparent host's folder. It checks
// a proxy that speaks HTTPS against the same CAs as the host behind it.
func (p *plan) hostCAs() []File {
	files := []File{{Path: hostCAName, Content: p.site.Transparent.CA}}
	if p.viaProxy() && p.needsCA() {
		files = append(files, File{Path: caName, Content: p.site.CA})
	}
	return files
}

// trustTransparentHosts puts the CAs in each host's folder of a certs.d.
func (p *plan) trustTransparentHosts(dir string) {
	for _, host := range p.transparentHosts() {
		for _, ca := range p.hostCAs() {
			p.fileOnce(path.Join(dir, host, ca.Path), ca.Content)
		}
	}
}

func (p *plan) fileOnce(name, content string) {
	if !slices.ContainsFunc(p.Files, func(f File) bool { return f.Path == name }) {
		p.file(name, content)
	}
}

// transparentURL is a registry's own. /v2 keeps it apart from an entry of the user's for the same host.
func transparentURL(registry string) string {
	if registry == naming.DockerHub {
		registry = hubAPI
	}
	return "https://" + registry + "/v2"
}

// transparentEntry returns the table by which a hosts.toml trusts Atoll under the registry's own name.
// A ca at the top of the file would do so too, but would take the place of the user's.
func (p *plan) transparentEntry(registry string) string {
	if !slices.Contains(p.transparentHosts(), registry) {
		return ""
	}
	type entry struct {
		Capabilities []string `toml:"capabilities"`
		CA           []string `toml:"ca"`
	}
	own := entry{Capabilities: []string{"pull", "resolve"}}
	for _, ca := range p.hostCAs() {
		own.CA = append(own.CA, path.Join("..", registry, ca.Path)) // the file may be in HOST_PORT_
	}
	return "\n" + withoutHostHeader(p.toml(map[string]map[string]entry{"host": {transparentURL(registry): own}}))
}

// proxyDropIn adds the file that gives a service of systemd's the proxy, and says how to put it in force.
func (p *plan) proxyDropIn(service string, noProxy ...string) {
	content := DropIn(slices.Concat(BothCases("HTTPS_PROXY", p.proxyURL()), BothCases("NO_PROXY", p.noProxy(noProxy...)))...)
	if p.site.Login {
		content += "EnvironmentFile=-" + proxyLoginFile + "\n"
		p.note("Atoll's proxy needs a login. Export ATOLL_USERNAME and ATOLL_PASSWORD, and as root put it where "+service+" will find it:", p.writeProxyLogin())
	}
	p.file(dropInName, content)
	dir := "/etc/systemd/system/" + service + ".service.d"
	p.note("Give "+service+" the proxy. Remove any other from its unit, and run the last two lines again after each change:",
		shell("mkdir", "-p", dir), shell("ln", "-sf", p.path(dropInName), dir), shell("systemctl", "daemon-reload"), shell("systemctl", "restart", service))
}

// dropInNoProxy matches the value that [plan.proxyDropIn] writes.
var dropInNoProxy = regexp.MustCompile(`"NO_PROXY=([^"]*)"`)

// noProxyOfDropIn returns the hosts in the folder's drop-in. If a later run dropped the
// site's own registry, the proxy would refuse its images after the next restart.
func (p *plan) noProxyOfDropIn() []string {
	text, _ := config.ReadText(p.path(dropInName)) // [Result.Write] tells of a file that cannot be read
	match := dropInNoProxy.FindSubmatch(text)
	if match == nil {
		return nil
	}
	return strings.Split(string(match[1]), ",")
}

// writeProxyLogin returns the command that writes proxyLoginFile.
func (p *plan) writeProxyLogin() string {
	format := strings.Join(BothCases("HTTPS_PROXY", p.at.Scheme+"://%s@"+p.at.Host), `\n`) + `\n`
	return "(umask 077 && : " + usernameWord + " " + passwordWord + " && login=$(" + escapedLogin + ") && " +
		shell("printf", format) + ` "$login" "$login" >` + proxyLoginFile + ")"
}

// explainTransparent says what the way to Atoll does to a runtime's other requests.
func (p *plan) explainTransparent(runtime string) {
	switch {
	case p.viaProxy():
		p.note("The proxy takes ALL of " + runtime + "'s pulls and pushes over HTTPS. Atoll answers only pulls, and only for its transparent hosts. " +
			"Name each registry of your own with --no-proxy, or choose --via address for mirrors alone.")
	case p.transparent():
		p.note("Your DNS has to lead Atoll's transparent hosts to its port 443. No push to them will work.")
	}
	if p.transparent() {
		p.note("Run this again when Atoll gets a new transparent host, since the CA names them all.")
	}
}
