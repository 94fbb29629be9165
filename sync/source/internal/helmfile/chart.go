package helmfile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// archiveURL matches one that helmfile hands to Helm. With an "@" in its path it is go-getter's.
var archiveURL = regexp.MustCompile(`^https?://[^/]+/[^@?]+(\?|$)`)

// IsArchiveURL reports whether a release's chart is an archive that Helm downloads.
func IsArchiveURL(chart string) bool { return archiveURL.MatchString(chart) }

// locate reads a chart's name as helmfile does: a URL, a path, or REPOSITORY/NAME.
func (r *release) locate(name, version string) (site.Chart, error) {
	alias, inRepository, _ := strings.Cut(name, "/")
	repo, isDeclared := r.file.repository(alias)
	switch {
	case name == "":
		return site.Chart{}, problem.New("", "it has no chart").Fix("add one")
	case strings.HasPrefix(name, "oci://"):
		return withVersion(site.ChartAt(name), version), nil
	case archiveURL.MatchString(name):
		return r.file.scope.DownloadChart(r.at, name)
	case r.file.hasFolder(name):
		return r.local(name)
	case isDeclared && inRepository != "":
		return r.inRepository(repo, inRepository, version)
	case isRemote(name), inRepository == "", alias == "", alias == ".", alias == "..", strings.HasSuffix(name, ".tgz"):
		return r.local(name)
	}
	return site.Chart{}, problem.New("", "its chart %s is no folder, and %s is not under repositories", site.Readable(name), site.Readable(alias)).
		Fix("add the repository there, since Atoll does not read what helm repo add has stored")
}

func (h *helmfile) repository(name string) (repository, bool) {
	for _, repo := range slices.Backward(slices.Concat(h.env.repositories, h.Repositories)) {
		if repo.Name == name {
			return repo, true
		}
	}
	return repository{}, false
}

func (h *helmfile) hasFolder(name string) bool {
	return h.dir.Tree != nil && h.dir.Resolve(name).IsDir()
}

func (r *release) local(name string) (site.Chart, error) {
	local, err := r.file.locate(r.at, name)
	return site.Chart{Local: local}, err
}

func (r *release) inRepository(repo repository, name, version string) (site.Chart, error) {
	url := r.expand(repo.URL)
	switch {
	case site.IsUnknown(url):
		return site.Chart{}, problem.New("", "the repository of its chart %s is left to a template", name).Fix("%s", execRemedy)
	case repo.OCI, strings.HasPrefix(url, "oci://"):
		return withVersion(site.ChartIn("oci://"+strings.TrimPrefix(url, "oci://"), name), version), nil
	case strings.HasPrefix(url, "http://"), strings.HasPrefix(url, "https://"):
		return site.Chart{Repo: url, Name: name, Version: version}, nil
	}
	// The helm-git plugin makes a repository of the charts at a path, or in the folders there.
	chart, err := r.local(url)
	if err == nil && !site.IsChart(chart.Local) {
		chart.Local = chart.Local.Join(name)
	}
	return chart, err
}

// withVersion takes VERSION@DIGEST, each part of which outranks that of the chart's reference.
func withVersion(chart site.Chart, version string) site.Chart {
	version, digest, _ := strings.Cut(version, "@")
	chart.Version = cmp.Or(version, chart.Version)
	chart.Digest = cmp.Or(digest, chart.Digest)
	return chart
}

// isManifests reports whether helmfile would make a chart of a folder, from its kustomization or its files.
func isManifests(local tree.Path) bool {
	return local.Tree != nil && local.IsDir() && !site.IsChart(local)
}
