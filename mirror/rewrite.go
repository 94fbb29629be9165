package mirror

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/chartfile"
)

// pointAt returns the rewriting rule: a repository becomes its name at Atoll, behind target.
// Local folders, aliases with no known meaning, and charts that Helm could not ask Atoll for
// are left alone.
func pointAt(cfg *config.Config, target string, aliases map[string]string) chartfile.Rule {
	return func(name, repository string) string {
		meant := cmp.Or(aliases[repository], repository)
		folder, ok := folderOf(cfg, target, meant)
		if !ok || naming.Listed(name, naming.Segment(name)) != name {
			return repository
		}
		return strings.TrimSuffix(targetFor(cfg, target, name)+"/"+folder, "/")
	}
}

// folderOf returns the path at Atoll of a repository, which may point at Atoll already.
func folderOf(cfg *config.Config, target, repository string) (folder string, ok bool) {
	u, err := url.Parse(repository)
	if err != nil || u.Scheme == "file" {
		return "", false
	}
	_, host, _ := strings.Cut(target, "://")
	if strings.EqualFold(u.Host, host) || cfg.IsAddress(u.Host) {
		return naming.Folder(strings.Trim(u.Path, "/")), true
	}
	repo, err := naming.ParseChartRepo(repository)
	return repo.Name(), err == nil
}

// targetFor returns target, or its classic form for a chart whose name OCI does not allow, such
// as one with capitals. Helm puts a dependency's name into an oci:// URL as it is.
func targetFor(cfg *config.Config, target, name string) string {
	if !strings.HasPrefix(target, "oci://") || naming.Segment(name) == name {
		return target
	}
	return AddressOf(cfg, target).String()
}

// AddressOf returns the address that a [config.Style.Target] stands for. One that begins
// with oci:// has the scheme that cfg gives its host, or else https.
func AddressOf(cfg *config.Config, target string) config.Address {
	scheme, host, _ := strings.Cut(target, "://")
	if scheme != "oci" {
		return config.Address{Scheme: scheme, Host: host}
	}
	i := slices.IndexFunc(cfg.Addresses, func(a config.Address) bool { return a.Host == host })
	if i < 0 {
		return config.Address{Scheme: "https", Host: host}
	}
	return cfg.Addresses[i]
}
