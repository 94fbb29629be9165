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
	bySubject map[digest.Digest][]digest.Digest
}

func (v *referrerView) of(ctx context.Context, ms *Manifests, repo string, subject digest.Digest) ([]ocispec.Descriptor, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx, ms, repo); err != nil {
		v.subjectOf = nil
		return nil, err
	}
	var referrers []ocispec.Descriptor
	for _, d := range v.bySubject[subject] {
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
		v.bySubject = map[digest.Digest][]digest.Digest{}
		stale, err = ms.Revisions(ctx, repo)
		if err != nil {
			return err
		}
	}
	if len(stale) == 0 {
		return nil
	}
	var mu sync.Mutex
	return parallel.Try(ctx, parallelIO, stale, func(ctx context.Context, d digest.Digest) error {
		m, err := ms.Get(ctx, repo, d)
		mu.Lock()
		defer mu.Unlock()
		v.remove(d)
		if err == nil && m.Subject != nil {
			v.subjectOf[d] = m.Subject.Digest
			v.bySubject[m.Subject.Digest] = append(v.bySubject[m.Subject.Digest], d)
		}
		return ignoreUnreadable(err)
	})
}

func (v *referrerView) remove(d digest.Digest) {
	subject, known := v.subjectOf[d]
	if !known {
		return
	}
	delete(v.subjectOf, d)
	v.bySubject[subject] = slices.DeleteFunc(v.bySubject[subject], func(other digest.Digest) bool { return other == d })
	if len(v.bySubject[subject]) == 0 {
		delete(v.bySubject, subject)
	}
}
