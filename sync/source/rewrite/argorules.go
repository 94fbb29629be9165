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

const argoUnsure = "nothing here says whether this is a Git repository or one of charts, so it stays; " +
	"if it has charts, add it under aliases in the config and run this again"

var (
	gitForm = regexp.MustCompile(`^(ssh|git|file)://|^[^/:]+@[^/]+:|\.git/?$|/_git/`)
	// gitHost matches those that have a chart repository only among a release's files, which is rare.
	gitHost = regexp.MustCompile(`^https?://([^/]*@)?(github\.com|bitbucket\.org|codeberg\.org)(/|$)`)
)

// isGit is for a URL of which nothing else tells.
func isGit(url string) bool { return gitForm.MatchString(url) || gitHost.MatchString(url) }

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
	own := a.nameOf(r.link)
	name := a.nameOf(l)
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

func (a *argo) decideUnsure() {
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

// spreadPins sends all that must agree with a pinned link to the original bytes too, which serve any release.
func (a *argo) spreadPins() {
	links := slices.Concat(a.sources, a.secrets)
	spreads := slices.ContainsFunc(a.sources, func(l *link) bool { return l.pinned })
	for spreads {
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
