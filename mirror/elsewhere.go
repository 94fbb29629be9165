package mirror

import (
	"context"
	"errors"
	"io/fs"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

// ErrNotFetched is what [Archives] answers for remote content that no sync has fetched.
var ErrNotFetched error = problem.New(problem.NotStored, "has not been fetched yet").Fix("run atoll sync")

// GitRef names one commit of a Git repository.
type GitRef struct {
	URL, Branch, Tag, Semver, Commit string
	// Name is a branch, a tag, a full ref, a commit or a range. "" and HEAD mean the default branch.
	Name    string
	NamedBy string
}

// Git fetches the files of a commit.
func (s *Session) Git(context.Context, GitRef) (fs.FS, error) { return nil, errors.ErrUnsupported }

// Git returns the files that were last fetched.
func (a *Archives) Git(context.Context, GitRef) (fs.FS, error) { return nil, ErrNotFetched }

// Download fetches a file.
func (s *Session) Download(ctx context.Context, url, namedBy string) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

// Download returns a file as it was last fetched.
func (a *Archives) Download(ctx context.Context, url, namedBy string) ([]byte, error) {
	return nil, ErrNotFetched
}

// Artifact returns the files of an OCI artifact.
func (s *Session) Artifact(ctx context.Context, ref naming.Image, mediaType, namedBy string) (fs.FS, digest.Digest, error) {
	return nil, "", errors.ErrUnsupported
}

// Artifact returns the files of a stored OCI artifact.
func (a *Archives) Artifact(ctx context.Context, ref naming.Image, mediaType, namedBy string) (fs.FS, digest.Digest, error) {
	return nil, "", ErrNotFetched
}

// SameGitRepository reports whether two URLs name one repository.
func SameGitRepository(a, b string) bool { return a == b }

// GitRemotes returns the checkout that holds dir, and the URLs of its remotes.
func GitRemotes(dir string) (root string, urls []string, err error) { return "", nil, nil }

// PackChart is [ReadChart] for a chart in fsys.
func PackChart(fsys fs.FS, name string) ([]byte, error) { return nil, errors.ErrUnsupported }
