package site

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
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

// The second form is for a password with a "/" in it, where what follows the colon is no port.
var login = regexp.MustCompile(`://(?:[^/]*@|[^/:[]*:\d*[^\d/].*@)`)

// WithoutLogin returns a URL less its user and password.
func WithoutLogin(url string) string { return login.ReplaceAllString(url, "://") }

// shownURL also leaves out the query, which may hold a token.
func shownURL(url string) string {
	shown, _, _ := strings.Cut(WithoutLogin(url), "?")
	return shown
}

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

// fetchOutcome handles the error of a fetch. If there is an earlier copy to go on with, it lists the error as
// unresolved and returns nil.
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
