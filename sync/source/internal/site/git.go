package site

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Checkout is the repository that a source lies in. It is zero for one that has no files.
type Checkout struct {
	// Start is the source's own folder or file.
	Start tree.Path
	// Top is where Flux's and Argo CD's paths start.
	Top tree.Path
	// URLs are those of its remotes.
	URLs []string
}

// Checkout returns the top of the source's own repository.
func (s *Scope) Checkout() (tree.Path, error) {
	if s.entry.Top.Tree == nil {
		return tree.Path{}, problem.New("", "it names a path in the site's repository, and its source is no folder").
			Fix("add that folder to sources")
	}
	return s.entry.Top, nil
}

// CheckoutURL returns the URL of the source's own repository, or "" if it has none.
func (s *Scope) CheckoutURL() string { return cmp.Or(s.entry.URLs...) }

// AssumeCheckout takes a Git URL for that of the source's own repository, and says so.
func (s *Scope) AssumeCheckout(at Origin, url string) {
	s.entry.URLs = []string{url}
	s.Warn(at, problem.New("", "the source has no Git remote, and is taken for a copy of %s, whose paths it has", shownURL(url)).
		Fix("if it is not, give it its own with git init and git remote add"))
}

// isCheckout reports whether a Git URL means the source's own repository.
func (s *Scope) isCheckout(url string) bool {
	return slices.ContainsFunc(s.entry.URLs, func(own string) bool { return mirror.SameGitRepository(own, url) })
}

// Git returns the top of a repository, which is the source's own if the URL says so.
func (s *Scope) Git(at Origin, ref mirror.GitRef) (tree.Path, error) {
	if s.isCheckout(ref.URL) {
		return s.Checkout()
	}
	return s.otherGit(at, ref)
}

// mainLines are the revisions that a checkout is surely meant to be.
var mainLines = []string{"", "HEAD", "main", "master", "refs/heads/main", "refs/heads/master"}

// GitWith is [Scope.Git] for a repository that is to hold name. Another branch of the source's own may have other folders, and is then fetched.
func (s *Scope) GitWith(at Origin, ref mirror.GitRef, name string) (tree.Path, error) {
	revision := cmp.Or(ref.Commit, ref.Name, ref.Semver, ref.Tag, ref.Branch)
	top, err := s.Git(at, ref)
	if err != nil || !s.isCheckout(ref.URL) || slices.Contains(mainLines, revision) || IsUnknown(name) || !top.Join(name).IsAbsent() {
		return top, err
	}
	return s.otherGit(at, ref)
}

func (s *Scope) otherGit(at Origin, ref mirror.GitRef) (tree.Path, error) {
	top, err := s.git(at, ref)
	if err == nil {
		s.Warn(at, problem.New("", "it needs the Git repository %s, which Atoll reads but does not serve", shownURL(ref.URL)).
			Fix("see that the site can reach it"))
	}
	return top, err
}

// OwnGit returns the top of a repository that the config names, whose files are the user's.
func (s *Scope) OwnGit(at Origin, ref mirror.GitRef) (tree.Path, error) {
	top, err := s.git(at, ref)
	if err == nil {
		top.Tree.Host = ""
	}
	return top, err
}

func (s *Scope) git(at Origin, ref mirror.GitRef) (tree.Path, error) {
	shown := shownURL(ref.URL)
	err := cmp.Or(CheckKnown("its Git repository", shown), CheckKnown("its Git revision", ref.Name+ref.Branch+ref.Tag+ref.Semver+ref.Commit))
	if err != nil {
		return tree.Path{}, err
	}
	ref.NamedBy = at.Host
	return s.fetch(at, fmt.Sprint(ref), "the Git repository", shown, func() (fs.FS, error) { return s.site.remote.Git(s.Context(), ref) })
}
