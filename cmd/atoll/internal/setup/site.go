package setup

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
)

// Site is all that a client's config depends on. /api/v1/setup serves it, so that a
// running Atoll's URL can stand in for its config.
type Site struct {
	Addresses       []string     `json:"addresses"`
	CA              string       `json:"ca"` // PEM; "" if the system's roots are enough
	Offline         bool         `json:"offline"`
	Login           bool         `json:"login"` // a pull needs one
	Rewrite         config.Style `json:"rewrite"`
	DefaultUpstream string       `json:"defaultUpstream"`

	// Registries are the upstream hosts that images come from, or may.
	Registries []string `json:"registries"`

	Charts []Chart `json:"charts"`

	// Downloads are those of the hosts of kubespray's programs that Atoll has files of, or may fetch them from.
	Downloads []string `json:"downloads"`

	// Transparent is nil if that mode is off.
	Transparent *transparent.Description `json:"transparent,omitempty"`
}

// Chart is a chart that is stored, or that the config asks for.
type Chart struct {
	Name    string `json:"name"`          // at Atoll
	Version string `json:"version"`       // the newest stable one, else the newest; "" if none is stored
	OCI     bool   `json:"oci,omitempty"` // its upstream is a registry
}

// folder returns the path of the chart's repository, which is "" at the root.
func (c Chart) folder() string {
	folder, _ := path.Split(c.Name)
	return strings.TrimSuffix(folder, "/")
}

// Holdings are the repositories in a store, by their names at Atoll.
type Holdings struct {
	Charts, Images []string
	Versions       map[string][]string // of each chart, newest first
	OCICharts      []string            // those whose upstream is a registry
	Files          []naming.File
}

// HoldingsOf returns what a status says is stored.
func HoldingsOf(status *control.Status) Holdings {
	held := Holdings{Versions: map[string][]string{}}
	for _, chart := range status.Charts {
		held.Charts = append(held.Charts, chart.Name)
		held.Versions[chart.Name] = chart.Versions
		if chart.OCI {
			held.OCICharts = append(held.OCICharts, chart.Name)
		}
	}
	for _, image := range status.Images {
		held.Images = append(held.Images, image.Name)
	}
	for _, file := range status.Files {
		if name, err := naming.ParseFile(file.URL); err == nil {
			held.Files = append(held.Files, name)
		}
	}
	return held
}

// Describe returns the site of an Atoll with this config, CA and content.
func Describe(cfg *config.Config, ca []byte, held Holdings) Site {
	site := Site{
		CA: string(ca), Offline: cfg.Offline,
		Rewrite: cfg.Rewrite, DefaultUpstream: cfg.DefaultUpstream,
		Registries: registries(cfg, held), Charts: charts(cfg, held), Downloads: downloadHosts(cfg, held),
	}
	for _, address := range cfg.Addresses {
		site.Addresses = append(site.Addresses, address.String())
	}
	site.Login = cfg.Auth != nil && !cfg.Auth.AnonymousPull || !site.openTo(auth.Anonymous(cfg))
	return site
}

func (s Site) openTo(rights *auth.Rights) bool {
	closed := func(host string) bool { return !rights.MayPullAllUnder(naming.HostSegment(host)) }
	return len(s.For(rights).Charts) == len(s.Charts) && !slices.ContainsFunc(slices.Concat(s.Registries, s.Downloads), closed)
}

// For returns the site less what a user may not pull.
func (s Site) For(rights *auth.Rights) Site {
	closed := func(host string) bool { return !rights.MayPullSomeUnder(naming.HostSegment(host)) }
	s.Registries = slices.DeleteFunc(slices.Clone(s.Registries), closed)
	s.Downloads = slices.DeleteFunc(slices.Clone(s.Downloads), closed)
	s.Charts = auth.Pullable(rights, s.Charts, func(c Chart) string { return c.Name })
	return s
}

func registries(cfg *config.Config, held Holdings) []string {
	hosts := map[string]bool{cfg.DefaultUpstream: true}
	for _, host := range slices.AppendSeq(cfg.OnDemand.Hosts(), maps.Keys(cfg.Upstreams)) {
		hosts[host] = true
	}
	for _, chart := range cfg.RepoCharts() {
		delete(hosts, chart.Repo.Host()) // a classic repository is no registry, unless the rest says so
	}
	for _, chart := range cfg.Charts {
		if chart.Repo.OCI() {
			hosts[chart.Repo.Host()] = true
		}
	}
	for _, image := range cfg.Images {
		hosts[image.Ref.Host] = true
	}
	for _, name := range held.Images {
		if host, mirrored := cfg.Names().Upstream(name); mirrored {
			hosts[host] = true
		}
	}
	maps.DeleteFunc(hosts, func(host string, _ bool) bool { return !config.ValidHost(host) || cfg.IsAddress(host) })
	return append([]string{}, slices.Sorted(maps.Keys(hosts))...)
}

func charts(cfg *config.Config, held Holdings) []Chart {
	names := slices.Clone(held.Charts)
	oci := map[string]bool{}
	for _, name := range held.OCICharts {
		oci[name] = true
	}
	for _, chart := range cfg.Charts {
		name := chart.Repo.ChartName(chart.Name)
		names = append(names, name)
		oci[name] = oci[name] || chart.Repo.OCI()
	}
	slices.Sort(names)
	all := []Chart{}
	for _, name := range slices.Compact(names) {
		chart := Chart{Name: name, OCI: oci[name]}
		if versions := append(config.Versions{}.Select(held.Versions[name]), held.Versions[name]...); len(versions) > 0 && validVersion(versions[0]) {
			chart.Version = versions[0]
		}
		all = append(all, chart)
	}
	return all
}

// folders returns the path of each repository that has charts.
func (s Site) folders() []string {
	var folders []string
	for _, chart := range s.Charts {
		folders = append(folders, chart.folder())
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func validVersion(version string) bool { return naming.ValidTag(naming.Tag(version)) }
