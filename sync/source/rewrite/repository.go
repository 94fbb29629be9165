package rewrite

import (
	"errors"
	"net/url"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
)

const ociScheme = "oci://"

var errNoRepository = errors.New("this is not the http, https or oci URL of a repository, so it stays; if something fills it in later, have that name Atoll")

// repositoryURL returns the URL at Atoll, of the same kind, for a link to charts or to an artifact, or why it stays.
func (p *planner) repositoryURL(l *link) (string, error) {
	path, atAtoll := p.pathAtAtoll(l)
	if !atAtoll {
		repo, err := l.repository()
		if err != nil {
			return "", err
		}
		path = repo.Served(l.isOCI())
		if l.kind == toRegistry && strings.HasSuffix(l.url, "/") { // Argo CD compares URLs as text
			path += "/"
		}
		p.warnOfLosses(l, repo)
	}
	_, isOriginal := naming.CutOriginal(path)
	_, mirrored := p.cfg.Names().Upstream(naming.Folder(path))
	if l.pinned && !isOriginal && (mirrored || !atAtoll) { // a pushed chart is never rewritten
		path = naming.Original + "/" + path
	}
	if path != "" {
		path = "/" + path
	}
	return p.base(l) + path, nil
}

// base returns what the link is to begin with.
func (p *planner) base(l *link) string {
	switch {
	case l.isBare():
		return p.address.Host
	case l.isOCI():
		return ociScheme + p.address.Host
	default:
		return p.address.String()
	}
}

// withScheme returns the link's URL, with the scheme that it may only imply.
func (l *link) withScheme() string {
	if l.isBare() {
		return ociScheme + l.url
	}
	return l.url
}

// pathAtAtoll returns the path, as it is spelled, of a link that points at one of Atoll's addresses already.
func (p *planner) pathAtAtoll(l *link) (path string, ok bool) {
	scheme, rest, _ := strings.Cut(l.withScheme(), "://")
	host, path, _ := strings.Cut(rest, "/")
	return path, p.cfg.IsAddress(naming.URLHost(&url.URL{Scheme: scheme, Host: host}))
}

func (l *link) repository() (naming.ChartRepo, error) {
	if variable.MatchString(l.url) {
		return naming.ChartRepo{}, errVariable
	}
	repo, err := naming.ParseChartRepo(l.withScheme())
	isWeb := strings.HasPrefix(repo.String(), "http://") || strings.HasPrefix(repo.String(), "https://")
	isPlaceholder := l.isBare() && !strings.ContainsAny(l.url, ".:/")
	if err != nil || isPlaceholder || !isWeb && !l.isOCI() || repo.OCI() != l.isOCI() {
		return repo, errNoRepository
	}
	return repo, nil
}

// warnOfLosses tells what was meant for a link's upstream, and what its URL at Atoll no longer says of that.
func (p *planner) warnOfLosses(l *link, repo naming.ChartRepo) {
	if l.in.file.locked != nil {
		return
	}
	p.warnOfLogin(l, repo.Host())
	if len(l.settings) > 0 {
		p.warn(l.position(), "what it has for the upstream (%s) would now be used for Atoll; give that to Atoll under upstreams, and %s", strings.Join(l.settings, ", "), l.remedy)
	}
	rewritten, _ := naming.ParseChartRepo(p.address.String() + "/" + repo.Served(repo.OCI())) // one that is too long leads back to none
	derived, _ := mirror.Upstream(p.cfg, rewritten.AsKind(repo.OCI()))
	if err := mirror.CheckDerived(p.cfg, repo, derived); err != nil {
		p.warn(l.position(), "%v", err)
	}
}

// needsPlainHTTP reports whether a link leads to Atoll's registry with no TLS, which its tool must be told.
func (p *planner) needsPlainHTTP(l *link) bool { return l.isOCI() && p.address.Scheme == "http" }
