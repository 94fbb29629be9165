package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
)

const (
	argoUnsure = "nothing here says whether this is a Git repository or one of charts, so it stays; " +
		"if it has charts, add it under aliases in the config and run this again"
	argoShared = "this pattern cannot be pointed at Atoll alone, so it stays; add one for the charts at %s to sourceRepos"
	argoDenial = "this denial stays, and does not cover the same charts at %s; add one that does"
)

// gitURL matches the forms and the hosts that have no chart repositories.
var gitURL = regexp.MustCompile(`^(ssh|git|file)://|^[^/:]+@[^/]+:|\.git/?$|/_git/|^https?://([^/]*@)?(github\.com|bitbucket\.org|codeberg\.org)(/|$)`)

func isGit(url string) bool { return gitURL.MatchString(url) }

// rule is a link that stands for the repositories that match it. The glob of a project's is its suffix.
type rule struct {
	*link
	isPrefix bool
}

// nameOf returns the same for a repository's URL at its upstream and at Atoll.
func (a *argo) nameOf(l *link) string {
	if path, ok := a.pathAtAtoll(l); ok {
		path, _ = naming.CutOriginal(path)
		return naming.Folder(path)
	}
	repo, _ := l.repository() // it has no name then
	return repo.Name()
}

func (a *argo) covers(r rule, l *link) bool {
	own, name := a.nameOf(r.link), a.nameOf(l)
	if r.isOCI() != l.isOCI() || name == "" {
		return false
	}
	if r.isPrefix {
		return strings.HasPrefix(name, own)
	}
	return doublestar.MatchUnvalidated(own+strings.ToLower(strings.TrimSpace(r.suffix)), name)
}

// hasCharts reports whether a rule covers what is known to be a chart repository.
func (a *argo) hasCharts(r rule) bool {
	_, atAtoll := a.pathAtAtoll(r.link)
	repo, err := r.repository()
	isKnown := err == nil && (r.isOCI() || config.IsClassicHost(repo.Host()) || mirror.IsConfigured(a.cfg, repo))
	return atAtoll || isKnown || slices.ContainsFunc(slices.Concat(a.sources, a.secrets), func(l *link) bool { return a.covers(r, l) })
}

func (a *argo) settleUnsure() {
	for _, l := range a.unsure {
		switch {
		case isGit(l.url), slices.Contains(a.git, l.url):
		case variable.MatchString(l.url), a.hasCharts(rule{link: l}):
			a.addSource(l)
		default:
			a.warn(l.position(), argoUnsure)
		}
	}
}

// globStart matches from the slash before a pattern's first wildcard.
var globStart = regexp.MustCompile(`/[^/]*[*?[{].*`)

// readPermission reads an entry of a project's sourceRepos, which may be Git's.
func (a *argo) readPermission(entry value) {
	pattern, isDenial := strings.CutPrefix(strings.TrimSpace(entry.String()), "!")
	matches := func(url string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(strings.TrimSuffix(pattern, ".git")), strings.ToLower(strings.TrimSuffix(url, ".git")))
	}
	r, isPlain := permissionOf(entry, pattern)
	coversCharts := slices.ContainsFunc(a.sources, func(l *link) bool { return matches(l.url) }) || isPlain && a.hasCharts(r)
	coversGit := slices.ContainsFunc(a.git, matches)
	switch _, atAtoll := a.pathAtAtoll(r.link); {
	case pattern == "*", pattern == "**", pattern == "", isGit(pattern), coversGit && !coversCharts, isDenial && atAtoll:
	case isDenial && coversCharts:
		a.warn(entry.position(), argoDenial, a.base(r.link))
	case coversCharts && (coversGit || !isPlain):
		a.warn(entry.position(), argoShared, a.base(r.link))
	case coversCharts:
		a.links = append(a.links, r.link)
		a.rules = append(a.rules, r)
	case isPlain && !isDenial && !variable.MatchString(pattern):
		a.warn(entry.position(), argoUnsure)
	}
}

// permissionOf splits a pattern at its first wildcard. It reports false if that is in the host.
func permissionOf(entry value, pattern string) (r rule, isPlain bool) {
	r.link = &link{value: entry, kind: toRegistry}
	r.spell(entry.String())
	_, rest, hasScheme := strings.Cut(pattern, "://")
	if !hasScheme {
		rest = pattern
	}
	glob := globStart.FindString(rest)
	r.url = strings.TrimSuffix(pattern, glob)
	r.suffix = glob + r.suffix
	return r, !strings.ContainsAny(naming.First(rest), "*?{")
}

// spreadPins sends all that must agree with a pinned link to the original bytes too, which serve any release.
func (a *argo) spreadPins() {
	links := slices.Concat(a.sources, a.secrets)
	for spreads := slices.ContainsFunc(a.sources, func(l *link) bool { return l.pinned }); spreads; {
		spreads = false
		for _, r := range a.rules {
			for _, l := range links {
				if r.pinned != l.pinned && a.nameOf(r.link) != "" && a.covers(r, l) {
					r.pinned = true
					l.pinned = true
					spreads = true
				}
			}
		}
	}
}
