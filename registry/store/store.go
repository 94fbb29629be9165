package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/registry/audit"
)

// Bounds of the read caches.
const (
	cachedNames         = 50_000
	cachedManifestBytes = 32 << 20
	cachedBlobBytes     = 16 << 20
)

// Store is an open data folder or bucket. Its own methods span several of its parts, each of
// which does one job. It is safe for concurrent use.
type Store struct {
	Blobs     *Blobs
	Manifests *Manifests
	Tags      *Tags
	Catalog   *Catalog
	Imports   *Imports
	Uploads   *Uploads
	Pulls     *Pulls
	State     *State
	Disk      *Disk
	Damage    *Damage
	Unstored  *Unstored
	Audit     *audit.Log
	// Bucket is nil where the content is in the data folder.
	Bucket *Bucket

	files     *files
	leases    *leases
	caches    *caches
	names     *nameWriter
	committer *committer

	maintenance *semaphore.Weighted
	// naming is held for a client's change to one repository. Locks are taken in this order:
	// naming, committer.versioning, names.editing, names.tagging.
	naming keyedMutex[string]
}

// Ref is a manifest or a blob in a repository.
type Ref struct {
	Repo   string        `json:"repo"`
	Digest digest.Digest `json:"digest"`
}

func (r Ref) String() string { return r.Repo + "@" + r.Digest.String() }

// Compare orders by repository, then by digest.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Repo, other.Repo), cmp.Compare(r.Digest, other.Digest))
}

// Close lets another process open the folder, and write to the bucket.
func (s *Store) Close() error {
	s.Audit.Close()
	err := errors.Join(s.Pulls.save(context.Background(), nil), s.Pulls.Names.save(context.Background()))
	if s.Bucket != nil {
		err = errors.Join(err, s.Bucket.close())
	}
	return errors.Join(err, s.Disk.flock.Close())
}

// Contents returns what repo holds, which for an unknown one is nothing.
func (s *Store) Contents(ctx context.Context, repo string) (*Contents, error) {
	return s.Catalog.contents(ctx, repo)
}

// ContentsAt is [Store.Contents] with no more than it takes to find a version, by [Contents.Chart] or by its tag.
// In a run of commits, all the contents would have to be sorted anew for each.
func (s *Store) ContentsAt(ctx context.Context, repo, version string) (*Contents, error) {
	return s.Catalog.contentsAt(ctx, repo, version)
}

// LockNames keeps other callers from repo until unlock is called. It is for a client's
// change that must see all of the repository as it is.
func (s *Store) LockNames(repo string) (unlock func()) { return s.naming.lock(repo) }
