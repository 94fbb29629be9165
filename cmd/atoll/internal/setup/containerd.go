package setup

import "strings"

const (
	containerdDir = "/etc/containerd/certs.d"
	hostsName     = "hosts.toml"

	// anyHost is the folder that containerd reads for a registry with none of its own.
	anyHost = "_default"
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

// routes returns those of Atoll's own names, of every upstream, and last of any other host.
func (p *plan) routes() []route {
	var routes []route
	for _, host := range p.ownHosts() {
		routes = append(routes, route{registry: host, url: p.at.String(), capabilities: []string{"pull", "resolve", "push"}, only: true})
	}
	// "referrers" is left out: containerd 1 drops the whole file for a capability that it does not know.
	for _, host := range append(p.upstreams(), anyHost) {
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

func containerd(p *plan) {
	var ca string
	if p.needsCA() {
		p.file(caName, p.site.CA)
		ca = "../" + caName
	}
	for _, r := range p.routes() {
		file := hostsFile{Hosts: map[string]hostEntry{r.url: {Capabilities: r.capabilities, CA: ca, OverridePath: r.hasPath}}}
		if r.only {
			file.Server, file.CA, file.OverridePath = r.url, ca, r.hasPath
		}
		// The encoder's empty table could clash with the user's.
		content := strings.Replace(p.toml(file), "[host]\n", "", 1)
		if r.registry == anyHost {
			p.mainFile(anyHost+"/"+hostsName, content)
		} else {
			p.file(r.registry+"/"+hostsName, content)
		}
	}
	p.fit, p.review = p.fitHostsDir, p.reviewHostsDir

	configPath := strings.TrimSpace(p.toml(map[string]string{"config_path": p.Dir}))
	p.note("For Kubernetes, containerd 1 needs this in /etc/containerd/config.toml, with no registry.mirrors beside it, and then a restart:",
		`[plugins."io.containerd.grpc.v1.cri".registry]`, configPath)
	p.note("containerd 2, with version = 3 or more in that file, needs this:",
		`[plugins."io.containerd.cri.v1.images".registry]`, configPath)
	p.note("ctr has to be told the folder, and so has nerdctl unless it is "+containerdDir+":",
		shell("ctr", "images", "pull", "--hosts-dir", p.Dir, "IMAGE"), shell("nerdctl", "--hosts-dir", p.Dir, "pull", "IMAGE"))
	if p.site.Login {
		p.note("Atoll needs a login. Add it under Atoll's host in each hosts.toml, where it is kept when this runs again:",
			`[host."`+p.at.String()+`".header]`, `authorization = "Basic BASE64_OF_USER:PASSWORD"`)
	}
}
