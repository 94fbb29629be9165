package site

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Remote has the content that is not on this machine. With an error it may return an earlier copy.
type Remote interface {
	Git(context.Context, mirror.GitRef) (fs.FS, error)
	// File returns the content of a wanted file. Of one that is only searched, that is nil unless it is there and is YAML.
	File(context.Context, WantedFile) ([]byte, error)
	// Download returns a file that is not to be served.
	Download(ctx context.Context, url, namedBy string) ([]byte, error)
	// Artifact returns the files in a layer of the newest image that image selects.
	Artifact(ctx context.Context, image config.Image, mediaType, namedBy string) (fs.FS, error)
}

// ErrRemote is wrapped by the error for content that was not asked for, since the reading has no network.
var ErrRemote = problem.New(problem.Offline, "is not read without the network").Fix("atoll sync fetches it")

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
		return tree.Path{}, problem.New("", "it names a path in the site's repository, and its source is no folder").Fix("add that folder to sources")
	}
	return s.entry.Top, nil
}

// CheckoutURL returns that of the source's own repository, or "" if it has none.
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

// The second form is for a password with a "/" in it, where what follows the colon is no port.
var login = regexp.MustCompile(`://(?:[^/]*@|[^/:[]*:\d*[^\d/].*@)`)

// WithoutLogin returns a URL less its user and password.
func WithoutLogin(url string) string { return login.ReplaceAllString(url, "://") }

// shownURL also leaves out the query, which may hold a token.
func shownURL(url string) string {
	shown, _, _ := strings.Cut(WithoutLogin(url), "?")
	return shown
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
		s.Warn(at, problem.New("", "it needs the Git repository %s, which Atoll reads but does not serve", shownURL(ref.URL)).Fix("see that the site can reach it"))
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

// Artifact is an image whose layer holds files, as Flux's OCIRepository names it.
type Artifact struct {
	// URL is oci://HOST/PATH.
	URL string
	// Digest outranks Semver, and that Tag. With none, the tag is latest.
	Digest, Semver, Tag string
	// Filter, if set, is a regular expression that the tags in Semver must match.
	Filter string
	// MediaType chooses the layer. With none, it is the first.
	MediaType string
}

// Artifact says that an artifact is needed, and returns the top of its files.
func (s *Scope) Artifact(at Origin, artifact Artifact) (tree.Path, error) {
	image, err := s.addArtifact(at, artifact)
	if err != nil {
		return tree.Path{}, err
	}
	return s.fetch(at, fmt.Sprint(artifact, at.Host), "the artifact", "oci://"+image.Ref.String(), func() (fs.FS, error) {
		files, err := s.site.remote.Artifact(s.Context(), image, artifact.MediaType, at.Host)
		return files, mirror.ExplainAddress(s.site.cfg, image.Ref.Host, image.Ref.Path, err)
	})
}

// AddArtifact says that an artifact is needed whose files are not to be read.
func (s *Scope) AddArtifact(at Origin, artifact Artifact) error {
	_, err := s.addArtifact(at, artifact)
	return err
}

func (s *Scope) addArtifact(at Origin, artifact Artifact) (config.Image, error) {
	artifact.URL = s.upstreamOf(artifact.URL)
	image, err := artifact.image()
	if err != nil {
		return image, err
	}
	image.Position = at.Position
	if s.site.isNew(at.Position, artifact) {
		s.site.Artifacts = append(s.site.Artifacts, NamedImage{Image: image, NamedBy: at.Host})
	}
	return image, nil
}

// upstreamOf returns the URL that one at Atoll stands for, and any other as it is.
func (s *Scope) upstreamOf(url string) string {
	repo, _ := naming.ParseChartRepo(url) // what is no URL is not at Atoll
	if upstream, derived := mirror.Upstream(s.site.cfg, repo); derived != mirror.Spelled {
		return upstream.AsKind(true).String()
	}
	return url
}

func (a Artifact) image() (image config.Image, err error) {
	if err := cmp.Or(CheckKnown("its artifact", shownURL(a.URL)), CheckKnown("its artifact's version", a.Digest+a.Semver+a.Tag)); err != nil {
		return image, err
	}
	repository := ociScheme.ReplaceAllString(shownURL(a.URL), "")
	switch {
	case a.Digest != "":
		image.Ref, err = naming.ParseImage(repository + "@" + a.Digest)
	case a.Semver == "":
		image.Ref, err = naming.ParseImage(repository + ":" + cmp.Or(a.Tag, "latest"))
	default:
		image.Versions, err = selectOne(a.Semver, a.Filter)
		if err != nil {
			return image, err
		}
		image.Versions = image.Versions.Newest(1).OfTags()
		image.Ref, err = naming.ParseImageRepository(repository)
	}
	return image, err
}

var ociScheme = regexp.MustCompile(`^oci://`)

// fetched is the outcome of asking for remote files. It may have both.
type fetched struct {
	top tree.Path
	err error
}

func (s *Scope) fetch(at Origin, key, what, url string, get func() (fs.FS, error)) (tree.Path, error) {
	if s.site.remote == nil {
		return tree.Path{}, fmt.Errorf("%s %s %w", what, url, ErrRemote)
	}
	got, ok := s.site.fetched[key]
	if !ok {
		var files fs.FS
		files, got.err = get()
		if files != nil {
			got.top = tree.Remote(files, url, &s.site.Budget).Root()
			got.top.Tree.Host = hostOf(url)
		}
		s.site.fetched[key] = got
	}
	return got.top, s.fetchOutcome(at, got.top.Tree != nil, what+" "+url, got.err)
}

// fetchError marks a fault of an upstream or the store, and not of what a source says.
type fetchError struct{ error }

func (e fetchError) Unwrap() error { return e.error }

// fetchOutcome lists the error of a fetch that has an earlier copy to go on with, and returns any other.
func (s *Scope) fetchOutcome(at Origin, hasCopy bool, what string, err error) error {
	switch {
	case err == nil:
		return nil
	case !hasCopy:
		return fetchError{fmt.Errorf("%s: %w", what, err)}
	}
	s.Unresolved(at, fetchError{fmt.Errorf("%s is read as it was last fetched: %w", what, err)})
	return nil
}

// hostPattern also takes the form USER@HOST:PATH.
var hostPattern = regexp.MustCompile(`^(?:\w+://([^/]+)|(?:[^@]*@)?([^:/]+))`)

func hostOf(url string) string {
	match := append(hostPattern.FindStringSubmatch(url), "", "", "")
	return naming.Host(cmp.Or(match[1], match[2], url))
}
