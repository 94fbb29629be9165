package setup

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// adaptHostsDir adapts the files to what is in containerd's folder already.
func (p *plan) adaptHostsDir(*record) []File {
	dir := os.DirFS(p.Dir)
	adapted := slices.Clone(p.Files)
	for i, file := range adapted {
		host, name := path.Split(file.Path)
		if name != hostsName {
			continue
		}
		// containerd prefers host_5000_ to host:5000.
		if colon := strings.LastIndex(host, ":"); colon > 0 {
			preferred := host[:colon] + "_" + strings.TrimSuffix(host[colon+1:], "/") + "_"
			if _, err := fs.Stat(dir, preferred); err == nil {
				adapted[i].Path = path.Join(preferred, name)
			}
		}
		adapted[i].implied = p.impliedHosts(dir, path.Dir(adapted[i].Path))
	}
	return adapted
}

// impliedHosts names the certificates in a folder, which containerd finds by itself only
// while the folder has no hosts.toml.
func (p *plan) impliedHosts(dir fs.FS, host string) string {
	var implied struct {
		CA     []string   `toml:"ca,omitempty"`
		Client [][]string `toml:"client,omitempty"`
	}
	entries, _ := fs.ReadDir(dir, host) // most often there is no such folder yet
	for _, entry := range entries {
		switch name := entry.Name(); path.Ext(name) {
		case ".crt":
			if name != caName && name != hostCAName { // those come and go with the entries that name them
				implied.CA = append(implied.CA, name)
			}
		case ".cert":
			key := strings.TrimSuffix(name, ".cert") + ".key"
			if _, err := fs.Stat(dir, path.Join(host, key)); err != nil {
				key = "" // it is in the certificate's file
			}
			implied.Client = append(implied.Client, []string{name, key})
		}
	}
	return p.toml(implied)
}

// reviewHostsDir warns of the user's own settings, where they work against Atoll's.
func (p *plan) reviewHostsDir() (warnings []string) {
	dir := os.DirFS(p.Dir)
	entries, _ := fs.ReadDir(dir, ".") // it has just been written
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		var file struct {
			Server string         `toml:"server"`
			Hosts  map[string]any `toml:"host"`
			Header map[string]any `toml:"header"`
		}
		name := path.Join(entry.Name(), hostsName)
		if text, err := fs.ReadFile(dir, name); err == nil && toml.Unmarshal(text, &file) != nil {
			continue
		}
		others := slices.DeleteFunc(slices.Sorted(maps.Keys(file.Hosts)), p.leadsToAtoll)
		switch {
		case p.site.Offline && (len(others) > 0 || !p.leadsToAtoll(file.Server)):
			warnings = append(warnings, fmt.Sprintf("Atoll is offline, but your settings in %s lead to other hosts too; remove those that are on the internet", p.path(entry.Name())))
		case entry.Name() == anyHost && len(others) > 0:
			warnings = append(warnings, fmt.Sprintf("your hosts in %s no longer serve the registries that now have a folder; add them there too", p.path(name)))
		}
		if p.leadsToAtoll(file.Server) && len(file.Header) > 0 {
			warnings = append(warnings, fmt.Sprintf("the [header] in %s now goes to Atoll; remove it if it holds a login for another host", p.path(name)))
		}
	}
	return warnings
}

func (p *plan) leadsToAtoll(url string) bool {
	return strings.HasPrefix(url+"/", p.at.String()+"/") ||
		slices.ContainsFunc(p.transparentHosts(), func(host string) bool { return url == transparentURL(host) })
}
