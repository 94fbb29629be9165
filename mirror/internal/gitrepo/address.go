package gitrepo

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

const schemeSSH = "ssh"

var (
	// scpLike is Git's [user@]host:path, which has no slash before the colon.
	scpLike = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[^\]/]+\]|[^@/:]+):(.+)$`)
	// azurePath is the one common path that differs between SSH and HTTPS.
	azurePath = regexp.MustCompile(`^/?v3/([^/]+/[^/]+)/([^/]+)$`)

	// These quote nothing, since a URL may hold a login.
	errLocal = problem.New("", "a Git repository on this machine is not fetched").
			Fix("use its https:// or ssh:// URL, or list its checkout under sources")
	errAddress = problem.New("", "the URL is not that of a Git repository").
			Fix("write it like https://host/team/apps, ssh://git@host/team/apps or git@host:team/apps")
)

// Address is where a repository is.
type Address struct {
	// URL has a path with no leading slash if that is relative to the home of an SSH user.
	URL *url.URL
}

// ParseAddress reads a URL as Git does.
func ParseAddress(text string) (Address, error) {
	u, err := parseURL(strings.TrimRight(text, "/"))
	if err != nil {
		return Address{}, err
	}
	u.Host = strings.ToLower(u.Host)
	if u.Scheme == schemeSSH && strings.HasPrefix(u.Path, "/~") {
		u.Path = u.Path[1:]
	}
	// git-upload-pack would take a path that begins with a dash for an option.
	if u.Hostname() == "" || strings.HasPrefix(u.Path, "-") || strings.ContainsFunc(u.Path, unicode.IsControl) {
		return Address{}, errAddress
	}
	return Address{u}, nil
}

func parseURL(text string) (*url.URL, error) {
	if strings.HasPrefix(strings.ToLower(text), "file:") {
		return nil, errLocal
	}
	if !strings.Contains(text, "://") {
		return parseSCPLike(text)
	}
	u, err := url.Parse(text)
	if err != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errAddress
	}
	switch u.Scheme {
	case "git+ssh", "ssh+git":
		u.Scheme = schemeSSH
	case "http", "https", schemeSSH, "git":
	default:
		return nil, errAddress
	}
	return u, nil
}

func parseSCPLike(text string) (*url.URL, error) {
	parts := scpLike.FindStringSubmatch(text)
	if parts == nil {
		return nil, errLocal
	}
	user := parts[1]
	host := parts[2]
	path := parts[3]
	u, err := url.Parse("ssh://" + host)
	// In user:password@host/path, the password would pass for a part of the path.
	if err != nil || u.Host != host || strings.Contains(path, "@") {
		return nil, errAddress
	}
	u.User = url.User(user)
	u.Path = path
	return u, nil
}

// String leaves out any login.
func (a Address) String() string {
	if a.URL.Scheme == schemeSSH && !strings.HasPrefix(a.URL.Path, "/") {
		return a.URL.Host + ":" + a.URL.Path
	}
	return redact.URL(a.URL)
}

// web returns where the repository is found over HTTP or HTTPS.
func (a Address) web() *url.URL {
	if a.isWeb() {
		return a.URL
	}
	host := strings.TrimSuffix(a.URL.Host, ":"+a.URL.Port())
	if parts := azurePath.FindStringSubmatch(a.URL.Path); parts != nil && host == "ssh.dev.azure.com" {
		return &url.URL{Scheme: "https", Host: "dev.azure.com", Path: "/" + parts[1] + "/_git/" + parts[2]}
	}
	return &url.URL{Scheme: "https", Host: host, Path: "/" + strings.TrimPrefix(a.URL.Path, "/")}
}

func (a Address) isWeb() bool { return a.URL.Scheme == "http" || a.URL.Scheme == "https" }

// Same reports whether two addresses are spellings of one repository. Ports count only within
// one protocol, since a server's port for SSH says nothing of that for HTTPS.
func (a Address) Same(b Address) bool {
	switch {
	case a.isWeb() && b.isWeb() && naming.URLHost(a.URL) != naming.URLHost(b.URL):
		return false
	case a.URL.Scheme == schemeSSH && b.URL.Scheme == schemeSSH && a.sshHost() != b.sshHost():
		return false
	}
	return a.name() == b.name()
}

func (a Address) sshHost() string { return strings.TrimSuffix(a.URL.Host, ":22") }

func (a Address) name() string {
	web := a.web()
	return web.Hostname() + strings.TrimSuffix(web.Path, ".git")
}
