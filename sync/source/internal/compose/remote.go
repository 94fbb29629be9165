package compose

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

var (
	remote = regexp.MustCompile(`^(\w[\w+-]*://|git@|github\.com/)`)
	// gitURL has the forms of https://docs.docker.com/build/concepts/context/#git-repositories
	gitURL = regexp.MustCompile(`^((?:git@|git://|ssh://|github\.com/)[^?#]+|https?://[^?#]+\.git)(?:\?([^#]*))?(?:#([^:]*):?(.*))?$`)
)

func isRemote(name string) bool { return remote.MatchString(name) }

// locate follows a path or a Git URL. what is like "its context".
func (p *project) locate(at site.Origin, what, name string, env environment) (tree.Path, error) {
	if !isRemote(name) {
		return env.path(what, name)
	}
	ref, inside, ok := parseGit(name)
	if !ok {
		return tree.Path{}, problem.New("", "%s is a URL that is no Git repository, which Atoll does not read", what).
			Fix("keep a copy in the repository, or list its images under images")
	}
	if p.scope == nil {
		return tree.Path{}, site.ErrRemote
	}
	top, err := p.scope.Git(at, ref)
	if err != nil {
		return tree.Path{}, err
	}
	return environment{dir: top}.path(what, strings.TrimPrefix(inside, "/"))
}

func parseGit(name string) (ref mirror.GitRef, inside string, ok bool) {
	match := gitURL.FindStringSubmatch(name)
	if match == nil {
		return ref, "", false
	}
	query, err := url.ParseQuery(match[2])
	ref.URL = match[1]
	if strings.HasPrefix(ref.URL, "github.com/") {
		ref.URL = "https://" + ref.URL
	}
	ref.Name = cmp.Or(match[3], query.Get("ref"), query.Get("tag"), query.Get("branch"), query.Get("commit"), query.Get("checksum"))
	return ref, cmp.Or(match[4], query.Get("subdir")), err == nil
}
