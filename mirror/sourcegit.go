package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/gitrepo"
	"github.com/atoll/atoll/registry/store"
)

// ErrSubmodule is what a read inside a submodule of a fetched repository fails with.
var ErrSubmodule = gitrepo.ErrSubmodule

// GitRef chooses one commit of a Git repository. As for Flux, the first that is set of Commit,
// Name, Semver, Tag and Branch counts. With none, it is the tip of the default branch.
type GitRef struct {
	URL, Branch, Tag, Semver, Commit string
	// Name is a branch, a tag, a full ref, a commit or a range of versions, as Argo CD's
	// targetRevision is. HEAD means the default branch.
	Name string
	// NamedBy is the host of the upstream whose content names the repository, or "".
	NamedBy string
}

// gitCopy is the place in the cache of what one ref chooses. Each new commit replaces the last.
type gitCopy struct {
	address gitrepo.Address
	ref     gitrepo.Ref
	file    string
}

func (c gitCopy) String() string {
	return fmt.Sprintf("Git repository %s at %s", c.address, c.ref)
}

func (a *Archives) gitCopy(ref GitRef) (gitCopy, error) {
	address, err := gitrepo.ParseAddress(ref.URL)
	if err != nil {
		return gitCopy{}, err
	}
	c := gitCopy{address: address, ref: gitrepo.Ref{
		Commit: ref.Commit,
		Name:   ref.Name,
		Semver: ref.Semver,
		Tag:    ref.Tag,
		Branch: ref.Branch,
	}}
	key := digest.FromString(address.String() + "\n" + c.ref.String())
	c.file = filepath.Join(a.store.Disk.CacheDir(), gitFolder, key.Encoded()+".zip")
	return c, nil
}

// Git returns the files of the commit that a sync last fetched for ref. They are safe for
// concurrent use, and no later sync changes them.
func (a *Archives) Git(_ context.Context, ref GitRef) (fs.FS, error) {
	c, err := a.gitCopy(ref)
	if err != nil {
		return nil, err
	}
	snapshot, err := gitrepo.Open(c.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFetched(c.String())
	}
	if err != nil {
		return nil, problem.New(problem.Damaged, "the copy of %s cannot be read (%v)", c, err).Fix("run atoll sync")
	}
	return snapshot.Files(), nil
}

// Git is [Archives.Git] for the commit that ref chooses now. Only a session that fetches keeps it.
// If the upstream fails and there is an earlier copy, there is both a result and an error.
func (s *Session) Git(ctx context.Context, ref GitRef) (fs.FS, error) {
	return s.commits.Do(ref, func() (fs.FS, error) {
		c, err := s.gitCopy(ref)
		if err != nil {
			return nil, err
		}
		snapshot, err := s.fetchGit(ctx, c, ref.NamedBy)
		err = about(c.String(), store.Explain(err))
		if snapshot == nil {
			return nil, err
		}
		return snapshot.Files(), err
	})
}

func (s *Session) fetchGit(ctx context.Context, c gitCopy, namedBy string) (*gitrepo.Snapshot, error) {
	earlier, _ := gitrepo.Open(c.file) // a damaged one is fetched again
	tempDir := s.store.Disk.TempDir()
	fetch := gitrepo.Fetch{
		Pool:      s.pool,
		Via:       s.viaURL(c.address.URL, namedBy),
		Address:   c.address,
		Ref:       c.ref,
		Earlier:   earlier,
		TempDir:   tempDir,
		Unpacking: s.reading,
	}
	current, err := fetch.Do(ctx)
	if err != nil {
		return earlier, err
	}
	if current == earlier || s.mode != Fetch {
		return current, nil
	}
	// The saved file takes the temporary one's place, so that the disk holds the commit once.
	defer current.Close()
	if err := current.Save(c.file, tempDir); err != nil {
		return earlier, err
	}
	return gitrepo.Open(c.file)
}

// SameGitRepository reports whether two URLs are spellings of one repository, over HTTPS or SSH.
func SameGitRepository(a, b string) bool {
	first, errA := gitrepo.ParseAddress(a)
	second, errB := gitrepo.ParseAddress(b)
	if errA != nil || errB != nil {
		return a == b && a != ""
	}
	return first.Same(second)
}

// GitRemotes returns the absolute path of the checkout that holds dir, or "" if there is none, and
// the URLs of its remotes: as written and as insteadOf rewrites them, with no logins.
func GitRemotes(dir string) (root string, urls []string, err error) {
	return gitrepo.Remotes(dir)
}
