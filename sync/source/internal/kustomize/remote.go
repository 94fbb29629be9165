package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// remote is a URL in one of kustomize's forms: https://github.com/kubernetes-sigs/kustomize/blob/master/examples/remoteBuild.md
// Some forms can mean a repository or a file, and then both are set.
type remote struct {
	git  mirror.GitRef
	path string // in the repository
	file string
}

var (
	// remoteHost matches all before a URL's path: with a scheme, as scp spells it, or on GitHub.
	remoteHost = regexp.MustCompile(`^(?i)(?:git::)?((?:https?|ssh|file)://[^/]*/?|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)
	// sshWithColon is a mix of two forms, which kustomize takes for GitHub.
	sshWithColon = regexp.MustCompile(`^(?i)ssh://([^/]+@github\.com:)(\D)`)
	// repositoryEnds has the signs that end a repository's path, the strongest first.
	repositoryEnds = []*regexp.Regexp{
		regexp.MustCompile(`^(.*?_git/[^/]+)(.*)$`),
		regexp.MustCompile(`^(.+?)//(.*)$`),
		regexp.MustCompile(`^(.+?\.git)(/.*)?$`),
	}
	ownerAndName = regexp.MustCompile(`^([^/]+/[^/]+)(.*)$`)
)

func isRemote(name string) bool { return remoteHost.MatchString(name) }

// Remote says what a name in a kustomization may be, if it is a URL.
func Remote(name string) (file, git bool) {
	r := parseRemote(name)
	return r.file != "", r.git.URL != ""
}

func parseRemote(name string) (r remote) {
	address, query, _ := strings.Cut(sshWithColon.ReplaceAllString(name, "$1$2"), "?")
	match := remoteHost.FindStringSubmatch(address)
	if match == nil || strings.HasPrefix(strings.ToLower(match[1]), "file:") {
		return r
	}
	host := match[1]
	repository, inside, marked := splitRepository(address[len(match[0]):])
	if lower := strings.ToLower(name); !marked && (strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://")) {
		r.file = name
	}
	if repository == "" || r.file != "" && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(address)) {
		return r
	}
	values, _ := url.ParseQuery(query) // kustomize, too, takes a broken query for none
	r.git = mirror.GitRef{URL: cloneHost(host) + repository, Name: cmp.Or(values.Get("ref"), values.Get("version"))}
	r.path = strings.TrimLeft(inside, "/")
	return r
}

// splitRepository also says whether the URL marks the place.
func splitRepository(fullPath string) (repository, inside string, marked bool) {
	for _, end := range repositoryEnds {
		if match := end.FindStringSubmatch(fullPath); match != nil {
			return match[1], match[2], true
		}
	}
	if match := ownerAndName.FindStringSubmatch(fullPath); match != nil {
		return match[1], match[2], false
	}
	return "", "", false
}

func cloneHost(host string) string {
	switch {
	case strings.Contains(host, "://"):
		return host
	case strings.Contains(host, "@"):
		return host[:len(host)-1] + ":"
	}
	return "https://github.com/"
}

// fetcher gets the file at a URL.
type fetcher func(at site.Origin, url string) ([]byte, site.Origin, error)

func (l *loader) openRemote(at site.Origin, name string, fetch fetcher) (found, error) {
	r := parseRemote(name)
	if l.scope.Serves(name) {
		r = remote{file: name}
	}
	switch {
	case r.git.URL == "" && r.file == "":
		return found{}, problem.New("", "it names a URL that is no file on the web and no Git repository on a server").
			Fix("write it like https://HOST/OWNER/NAME//PATH?ref=TAG")
	case r.git.URL == "":
		return fetch.text(at, r.file)
	}
	top, err := l.scope.Git(at, r.git)
	if err == nil {
		return l.openPath(top.Join(r.path))
	}
	if r.file == "" || errors.Is(err, site.ErrRemote) {
		return found{}, err
	}
	if file, failure := fetch.text(at, r.file); failure == nil {
		return file, nil
	}
	return found{}, err
}

func (fetch fetcher) text(at site.Origin, url string) (found, error) {
	content, origin, err := fetch(at, url)
	if err != nil {
		return found{}, err
	}
	text, err := config.DecodeText(origin.File, bytes.NewReader(content))
	return found{text: text, origin: origin}, err
}
