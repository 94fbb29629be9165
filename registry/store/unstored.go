package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/internal/cache"
)

// MaxUnstoredChart bounds the files of one chart in [Unstored], with its variants.
const MaxUnstoredChart = 32 << 20

// Unstored holds in memory the manifests and charts that pull-through serves while the disk is
// at its reserve. A client needs several requests for each. It is no part of the store: nothing
// lists, verifies or exports it, and the least recently used goes.
type Unstored struct {
	manifests *cache.Cache[Ref, *Manifest]
	blobs     *cache.Cache[Ref, []byte]
	variants  *cache.Cache[variantKey, digest.Digest]
	referrers *cache.Cache[Ref, []ocispec.Descriptor]

	count atomic.Int64
	last  atomic.Pointer[time.Time]
}

type variantKey struct {
	chart  Ref
	target string
}

func newUnstored() *Unstored {
	const names = 4096
	return &Unstored{
		manifests: cache.New[Ref](cachedManifestBytes, (*Manifest).memory),
		blobs:     cache.New[Ref](2*MaxUnstoredChart, func(content []byte) int { return 256 + len(content) }),
		variants:  cache.New[variantKey](names, cache.One[digest.Digest]),
		referrers: cache.New[Ref](names, func(list []ocispec.Descriptor) int { return 1 + len(list) }),
	}
}

// Note counts something that a client got without its being stored.
func (u *Unstored) Note() {
	u.count.Add(1)
	u.last.Store(new(time.Now().UTC()))
}

// Count returns how often [Unstored.Note] was called, and when last.
func (u *Unstored) Count() (count int64, last time.Time) {
	if at := u.last.Load(); at != nil {
		last = *at
	}
	return u.count.Load(), last
}

// PutManifest keeps a manifest, and notes it.
func (u *Unstored) PutManifest(repo string, m *Manifest) {
	u.Note()
	u.manifests.Put(Ref{repo, m.Digest}, m)
}

// Manifest returns one that is kept.
func (u *Unstored) Manifest(repo string, d digest.Digest) (*Manifest, bool) {
	return u.manifests.Peek(Ref{repo, d})
}

// PutBlob keeps the verified bytes of a chart's blob.
func (u *Unstored) PutBlob(repo string, d digest.Digest, content []byte) {
	u.blobs.Put(Ref{repo, d}, content)
}

// Blob returns one that is kept. Its bytes are shared and must not be changed.
func (u *Unstored) Blob(repo string, d digest.Digest) ([]byte, bool) {
	return u.blobs.Peek(Ref{repo, d})
}

// PutVariant says which manifest stands for a chart at target.
func (u *Unstored) PutVariant(chart Ref, target string, variant digest.Digest) {
	u.variants.Put(variantKey{chart, target}, variant)
}

// Variant returns the manifest that stands for a chart at target.
func (u *Unstored) Variant(chart Ref, target string) (digest.Digest, bool) {
	return u.variants.Peek(variantKey{chart, target})
}

// PutReferrers says which of the kept manifests refer to subject.
func (u *Unstored) PutReferrers(subject Ref, referrers []ocispec.Descriptor) {
	u.referrers.Put(subject, referrers)
}

// Referrers returns the kept manifests that refer to subject.
func (u *Unstored) Referrers(subject Ref) []ocispec.Descriptor {
	referrers, _ := u.referrers.Peek(subject)
	return referrers
}

// ServedManifest returns a manifest that repo serves, from the store or else from [Unstored].
func (s *Store) ServedManifest(ctx context.Context, repo string, d digest.Digest) (*Manifest, error) {
	m, err := s.Manifests.Get(ctx, repo, d)
	if !errors.Is(err, ErrNotFound) {
		return m, err
	}
	if m, ok := s.Unstored.Manifest(repo, d); ok {
		return m, nil
	}
	return nil, err
}
