package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/naming"
)

const (
	argoShared = "this pattern cannot be pointed at Atoll alone, so it stays; add one for the charts at %s to sourceRepos"
	argoDenial = "this denial stays, and does not cover the same charts at %s; add one that does"
)

// globStart matches from the slash before a pattern's first wildcard.
var globStart = regexp.MustCompile(`/[^/]*[*?[{].*`)

// readProject reads its sourceRepos, which may be Git's.
func (a *argo) readProject(o *object) {
	entries := o.get("spec", "sourceRepos").items()
	deniesAtAtoll := slices.ContainsFunc(entries, func(entry value) bool {
		pattern, isDenial := strings.CutPrefix(entry.String(), "!")
		_, atAtoll := a.pathAtAtoll(&link{url: pattern, kind: toRegistry})
		return isDenial && atAtoll
	})
	for _, entry := range entries {
		switch pattern, isDenial := strings.CutPrefix(strings.TrimSpace(entry.String()), "!"); {
		case strings.Trim(pattern, "*") == "", gitForm.MatchString(pattern):
		case !isDenial:
			a.readPermission(entry, pattern)
		case !deniesAtAtoll:
			a.readDenial(entry, pattern)
		}
	}
}

func permits(pattern, url string) bool {
	normal := func(text string) string { return strings.TrimSuffix(strings.ToLower(text), ".git") }
	return doublestar.MatchUnvalidated(normal(pattern), normal(url))
}

// permitsSource reports whether a pattern covers the URL of an application's charts as that is written.
func (a *argo) permitsSource(pattern string) bool {
	return slices.ContainsFunc(a.sources, func(l *link) bool { return permits(pattern, l.url) })
}

// readDenial warns of a denial in sourceRepos. It changes none, since that would allow the upstream.
func (a *argo) readDenial(entry value, pattern string) {
	if r, _ := permissionOf(entry, pattern); a.permitsSource(pattern) || a.hasCharts(r) {
		a.warn(entry.position(), argoDenial, a.base(r.link))
	}
}

func (a *argo) readPermission(entry value, pattern string) {
	r, isPlain := permissionOf(entry, pattern)
	coversGit := slices.ContainsFunc(a.git, func(url string) bool { return permits(pattern, url) }) || isGit(pattern) && r.url != pattern
	switch mustStay := coversGit || !isPlain; {
	case mustStay && a.permitsSource(pattern):
		a.warn(entry.position(), argoShared, a.base(r.link))
	case mustStay:
	case a.hasCharts(r):
		a.links = append(a.links, r.link)
		a.rules = append(a.rules, r)
	case !isGit(pattern) && !variable.MatchString(pattern):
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
