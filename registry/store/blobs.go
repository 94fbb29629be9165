package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/internal/feed"
)

// AnyRepo takes the place of a repository where a blob is meant that none may serve yet, such
// as one from an archive that gives its names last. Only [Store.Hold] keeps such a blob.
const AnyRepo = "*"

// maxCachedBlob takes in configs, signatures and most charts. Past it, sendfile is cheaper than a copy.
const maxCachedBlob = 32 << 10

// Blobs are bytes by their digest. They are stored once, and a repository serves them
// only once they are linked to it. One that is on record as damaged gives [ErrDamaged].
type Blobs struct {
	files   *files
	leases  *leases
	damage  *Damage
	changed func(feed.Change)

	links    *cache.Cache[Ref, blobInfo]
	small    *cache.Cache[digest.Digest, []byte]
	ofCharts *lru.Cache[digest.Digest, struct{}]

	mending keyedMutex[digest.Digest]
}

// blobInfo is what a repository's link leads to.
type blobInfo struct {
	stored digest.Digest // distribution files a sha512 upload under its sha256
	size   int64
}

func newBlobs(f *files, l *leases, damage *Damage, changed func(feed.Change)) *Blobs {
	ofCharts, _ := lru.New[digest.Digest, struct{}](cachedNames) // the size is positive
	return &Blobs{
		files: f, leases: l, damage: damage, changed: changed, ofCharts: ofCharts,
		links: cache.New[Ref](cachedNames, cache.One[blobInfo]),
		small: cache.New[digest.Digest](cachedBlobBytes, func(content []byte) int { return 256 + cap(content) }),
	}
}

func (b *Blobs) info(ctx context.Context, repo string, d digest.Digest) (blobInfo, error) {
	if repo == AnyRepo {
		return b.stat(ctx, d)
	}
	return b.links.Get(Ref{repo, d}, func() (blobInfo, error) {
		if ValidateDigest(d) != nil {
			return blobInfo{}, ErrNotFound
		}
		// A link that cannot be read counts as absent, so that the next push or sync writes it anew.
		stored, err := b.files.readLink(ctx, linkPath(layersPath(repo), d))
		if err != nil {
			return blobInfo{}, err
		}
		return b.stat(ctx, stored)
	})
}

func (b *Blobs) stat(ctx context.Context, d digest.Digest) (blobInfo, error) {
	if ValidateDigest(d) != nil {
		return blobInfo{}, ErrNotFound
	}
	if err := b.damage.check(ctx, d); err != nil {
		return blobInfo{}, err
	}
	file, err := b.files.stat(ctx, blobPath(d))
	if err != nil {
		return blobInfo{}, err
	}
	return blobInfo{stored: d, size: file.Size()}, nil
}

// Size returns the size of a blob that repo serves. A client that learns of the blob
// will not upload it, so the answer also keeps it from the collector for a while.
func (b *Blobs) Size(ctx context.Context, repo string, d digest.Digest) (int64, error) {
	if _, err := b.info(ctx, repo, d); err != nil {
		return 0, err // misses take no lease, or clients could fill the memory with them
	}
	defer b.leases.hold(d)()
	info, err := b.info(ctx, repo, d)
	return info.size, err
}

// Open opens a blob that repo serves. On disk the reader is the file itself, so that
// copying it to a connection can use sendfile.
func (b *Blobs) Open(ctx context.Context, repo string, d digest.Digest) (io.ReadSeekCloser, error) {
	info, err := b.info(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	return b.files.open(ctx, blobPath(info.stored), info.size)
}

// Cached returns the bytes of a small blob that repo serves, from memory. They are shared and
// must not be changed. Where it returns false, [Blobs.Open] gives the blob or the reason.
func (b *Blobs) Cached(ctx context.Context, repo string, d digest.Digest) ([]byte, bool) {
	info, err := b.info(ctx, repo, d)
	if err != nil || info.size > maxCachedBlob {
		return nil, false
	}
	// Verified bytes cannot go stale. Only the link can, and it was asked first.
	content, err := b.small.Get(info.stored, func() ([]byte, error) { return b.readVerified(ctx, info.stored) })
	return content, err == nil
}

// URL returns a URL at the bucket that answers r with a blob that repo serves, for a while.
func (b *Blobs) URL(r *http.Request, repo string, d digest.Digest) (string, error) {
	info, err := b.info(r.Context(), repo, d)
	if err != nil {
		return "", err
	}
	url, err := b.files.driver.RedirectURL(r, blobPath(info.stored))
	return url, b.files.translate(err)
}

// Link lets repo serve a blob that the repository from serves.
func (b *Blobs) Link(ctx context.Context, repo, from string, d digest.Digest) error {
	defer b.leases.hold(d)()
	if from == AnyRepo || from == repo {
		if _, err := b.info(ctx, repo, d); !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	info, err := b.info(ctx, from, d)
	if err != nil {
		return err
	}
	return b.files.write(ctx, linkPath(layersPath(repo), d), []byte(info.stored))
}

// Unlink stops repo from serving a blob. The bytes stay until they are collected.
func (b *Blobs) Unlink(ctx context.Context, repo string, d digest.Digest) error {
	if _, err := b.info(ctx, repo, d); err != nil && !errors.Is(err, ErrDamaged) {
		return err
	}
	return b.unlink(ctx, Ref{repo, d})
}

func (b *Blobs) unlink(ctx context.Context, link Ref) error {
	defer b.changed(feed.Change{Kind: changedBlob, Repo: link.Repo, Name: link.Digest.String()})
	return b.files.remove(ctx, path.Dir(linkPath(layersPath(link.Repo), link.Digest)))
}
