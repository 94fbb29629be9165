package store

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/parallel"
)

// referrerView is the manifests in a repository that have a subject.
type referrerView struct {
	stale changes[digest.Digest]

	mu        sync.Mutex
	subjectOf map[digest.Digest]digest.Digest // nil if all must be read
}

func (v *referrerView) of(ctx context.Context, ms *Manifests, repo string, subject digest.Digest) ([]ocispec.Descriptor, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx, ms, repo); err != nil {
		v.subjectOf = nil
		return nil, err
	}
	var referrers []ocispec.Descriptor
	for d, its := range v.subjectOf {
		if its != subject {
			continue
		}
		if m, err := ms.Get(ctx, repo, d); err == nil {
			referrers = append(referrers, m.Descriptor())
		} else if ignoreUnreadable(err) != nil {
			return nil, err
		}
	}
	slices.SortFunc(referrers, func(a, b ocispec.Descriptor) int { return cmp.Compare(a.Digest, b.Digest) })
	return referrers, nil
}

func (v *referrerView) refresh(ctx context.Context, ms *Manifests, repo string) (err error) {
	stale := v.stale.take()
	if v.subjectOf == nil {
		v.subjectOf = map[digest.Digest]digest.Digest{}
		if stale, err = ms.Revisions(ctx, repo); err != nil {
			return err
		}
	}
	var mu sync.Mutex
	return parallel.Try(ctx, parallelIO, stale, func(ctx context.Context, d digest.Digest) error {
		m, err := ms.Get(ctx, repo, d)
		mu.Lock()
		defer mu.Unlock()
		delete(v.subjectOf, d)
		if err == nil && m.Subject != nil {
			v.subjectOf[d] = m.Subject.Digest
		}
		return ignoreUnreadable(err)
	})
}
