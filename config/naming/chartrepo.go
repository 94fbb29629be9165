package naming

import (
	"errors"
	"net/url"
	"strings"
)

// ChartRepo is an upstream chart repository: classic, OCI, or one that a Helm
// downloader plugin reads. Values are comparable.
type ChartRepo struct {
	scheme, host, query string

	// path keeps its escapes: GitLab tells group%2Fproject from group/project.
	path string
}

// ParseChartRepo reads a repository URL as people write it. It drops credentials,
// and a trailing "/" or "/index.yaml". Its errors never repeat the URL, which may
// hold a secret.
func ParseChartRepo(rawURL string) (ChartRepo, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.Scheme == "" || u.Hostname() == "" {
		return ChartRepo{}, errors.New("not a repository URL; write it like https://charts.jetstack.io or oci://ghcr.io/org/charts")
	}
	repo := ChartRepo{
		scheme: u.Scheme,
		host:   URLHost(u),
		path:   strings.Trim(strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/index.yaml"), "/"),
		query:  u.RawQuery,
	}
	if err := check(repo.Name()); err != nil {
		return ChartRepo{}, err
	}
	return repo, nil
}

// OCI reports whether the repository is an OCI registry.
func (r ChartRepo) OCI() bool { return r.scheme == "oci" }

// Host returns the repository's canonical host.
func (r ChartRepo) Host() string { return r.host }

// Path returns the repository's path at its upstream, with no slash at either end.
func (r ChartRepo) Path() string {
	path, _ := url.PathUnescape(r.path) // it came from EscapedPath
	return path
}

// Name returns the path under which Atoll serves the repository.
func (r ChartRepo) Name() string { return Join(HostSegment(r.host), r.Path()) }

// Served returns the path for a URL at Atoll. That of a classic one keeps the upstream's
// spelling, which Atoll takes, so that the URL still tells where its charts are from.
func (r ChartRepo) Served(oci bool) string {
	if oci || r.path == "" {
		return r.Name()
	}
	return HostSegment(r.host) + "/" + r.path
}

// AsKind returns the registry, or else the classic repository, that has r's host and path.
func (r ChartRepo) AsKind(oci bool) ChartRepo {
	switch {
	case oci == r.OCI():
		return r
	case oci:
		return ChartRepo{scheme: "oci", host: r.host, path: r.path}
	default:
		return ChartRepo{scheme: "https", host: r.host, path: r.path}
	}
}

// ChartName returns the OCI repository that holds one of its charts at Atoll.
func (r ChartRepo) ChartName(chart string) string { return Join(r.Name(), chart) }

// URL returns the URL to fetch from, which may hold a secret in its query.
func (r ChartRepo) URL() *url.URL {
	u := &url.URL{Scheme: r.scheme, Host: r.host, RawQuery: r.query}
	if r.path != "" {
		u.Path = "/" + r.Path()
		u.RawPath = "/" + r.path
	}
	return u
}

// IndexURL returns the URL of a classic repository's index.
func (r ChartRepo) IndexURL() *url.URL {
	r.path = strings.TrimPrefix(r.path+"/index.yaml", "/")
	return r.URL()
}

// String returns the URL without its query, safe to show and to store.
func (r ChartRepo) String() string {
	r.query = ""
	return r.URL().String()
}
