package setup

import (
	"path"
	"slices"
	"strings"
)

const (
	containerdDir = "/etc/containerd/certs.d"
	hostsName     = "hosts.toml"

	// anyHost is the folder that containerd reads for a registry with none of its own.
	anyHost = "_default"
)

// The table of config.toml that has config_path, by the file's version.
const (
	RegistryTable2 = `[plugins."io.containerd.grpc.v1.cri".registry]`
	RegistryTable3 = `[plugins."io.containerd.cri.v1.images".registry]`
)

// hostsFile is https://github.com/containerd/containerd/blob/main/docs/hosts.md.
// containerd tries each host, and then the server, which by default is the upstream.
// Version 1 refuses a file with no host, even where the server would do.
type hostsFile struct {
	Server       string               `toml:"server,omitempty"`
	CA           string               `toml:"ca,omitempty"`
	OverridePath bool                 `toml:"override_path,omitempty"`
	Hosts        map[string]hostEntry `toml:"host"`
}

type hostEntry struct {
	Capabilities []string `toml:"capabilities"`
	CA           string   `toml:"ca,omitempty"`
	OverridePath bool     `toml:"override_path,omitempty"`
}

// route is the way to Atoll for the images of one registry.
type route struct {
	registry     string
	url          string
	hasPath      bool
	capabilities []string

	// only means that there is nowhere else to ask.
	only bool
}

// routes returns those of Atoll's own names, of every upstream and of more, and last of any other host.
func (p *plan) routes(more ...string) []route {
	var routes []route
	own := p.ownHosts()
	for _, host := range own {
		routes = append(routes, route{registry: host, url: p.at.String(), capabilities: []string{"pull", "resolve", "push"}, only: true})
	}
	hosts := p.upstreams()
	for _, host := range more {
		if !slices.Contains(hosts, host) && !slices.Contains(own, host) {
			hosts = append(hosts, host)
		}
	}
	if !p.inRegistry() {
		hosts = append(hosts, anyHost)
	}
	return append(routes, p.upstreamRoutes(hosts)...)
}

func (p *plan) upstreamRoutes(hosts []string) (routes []route) {
	// "referrers" is left out: containerd 1 drops the whole file for a capability that it does not know.
	for _, host := range hosts {
		url, hasPath := p.endpoint(host)
		routes = append(routes, route{registry: host, url: url, hasPath: hasPath, capabilities: []string{"pull", "resolve"}, only: p.site.Offline})
	}
	return routes
}

// Containerd returns the files of a certs.d folder that lead a node to Atoll at address,
// which is one of the site's. names are further hosts that mean Atoll in an image's name.
// The files work in any folder.
func Containerd(site Site, address string, names ...string) ([]File, error) {
	result, err := Render("containerd", site, Options{Address: address, Names: names, Via: ViaAddress})
	if err != nil {
		return nil, err
	}
	return result.Files, nil
}

// hostsFolder adds a hosts.toml below dir for each route, and the CA that they name.
func (p *plan) hostsFolder(dir string, routes []route) {
	var ca string
	if p.needsCA() && len(routes) > 0 {
		p.file(path.Join(dir, caName), p.site.CA)
		ca = "../" + caName
	}
	for _, r := range routes {
		file := hostsFile{Hosts: map[string]hostEntry{r.url: {Capabilities: r.capabilities, CA: ca, OverridePath: r.hasPath}}}
		if r.only {
			file.Server = r.url
			file.CA = ca
			file.OverridePath = r.hasPath
		}
		p.file(path.Join(dir, r.registry, hostsName), withoutHostHeader(p.toml(file))+p.transparentEntry(r.registry))
	}
}

// withoutHostHeader drops the encoder's empty table, which could clash with the user's.
func withoutHostHeader(text string) string { return strings.Replace(text, "[host]\n", "", 1) }

// clusterNetworks stay off the proxy: CNI plugins get containerd's variables, and call the Kubernetes API at its service's address.
var clusterNetworks = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", ".svc", ".cluster.local"}

func containerd(p *plan) {
	p.configureContainerd()
	p.adaptToDir = p.adaptContainerd
	p.review = p.reviewHostsDir
}

// adaptContainerd is [plan.adaptHostsDir] that also keeps the hosts which an earlier run took off the proxy.
func (p *plan) adaptContainerd(last *record) []File {
	if p.viaProxy() {
		p.opts.NoProxy = append(p.usersNoProxy(p.noProxyOfDropIn(), clusterNetworks...), p.opts.NoProxy...)
		p.Files = nil
		p.Notes = nil
		p.configureContainerd()
	}
	return p.adaptHostsDir(last)
}

func (p *plan) configureContainerd() {
	p.hostsFolder("", p.routes(p.transparentHosts()...))
	if !p.inRegistry() {
		p.Main = p.Files[len(p.Files)-1] // anyHost's
	}
	p.noteNewRegistries()
	p.trustTransparentHosts("")

	p.explainTransparent("containerd")
	if p.viaProxy() {
		p.proxyDropIn("containerd", clusterNetworks...)
	}
	if p.site.Offline && len(p.opts.NoProxy) > 0 {
		p.note("Atoll is offline, so it is the only host for any registry with no folder. Give each of your own an empty one:", shell("mkdir", p.path("HOST")))
	}
	configPath := strings.TrimSpace(p.toml(map[string]string{"config_path": p.Dir}))
	p.note("For Kubernetes, /etc/containerd/config.toml needs this, with no registry.mirrors beside it, and containerd then a restart. With version = 2 in that file:",
		RegistryTable2, configPath)
	p.note("With version = 3 or more. Name one folder, and do not count on the default: containerd 2's transfer service takes a list as one path.",
		RegistryTable3, configPath)
	p.note("ctr has to be told the folder, and so has nerdctl unless it is "+containerdDir+":",
		shell("ctr", "images", "pull", "--hosts-dir", p.Dir, "IMAGE"), shell("nerdctl", "--hosts-dir", p.Dir, "pull", "IMAGE"))
	if p.site.Login {
		p.explainHostsLogin()
	}
}

func (p *plan) explainHostsLogin() {
	url := p.at.String()
	if p.inRegistry() {
		url += "/v2/" + p.nameThere("REGISTRY")
	}
	p.noteLogin(". Add it under its host in each hosts.toml, where it is kept when this runs again:",
		`[host."`+url+`".header]`, `authorization = "Basic BASE64_OF_USER:PASSWORD"`)
}
