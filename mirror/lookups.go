package mirror

import (
	"context"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
)

// An image that has not changed is spared the lookups in a form that its host has never had, for
// lookupLifetime after it last got them all. Three things show such a form sooner: the tag list
// of the repository, the lookups of any other image of the host, and those of a few sampled ones.

// imageLookups are those of one image or chart, with its parts. A nil one spares and remembers nothing.
type imageLookups struct {
	host *hostLookups
	repo string // as the host knows it

	// These are set before the first lookup.
	spares, sampled bool

	mu      sync.Mutex
	spared  []form
	doubted bool
}

// unchanged says that the upstream still has the image top where the store has it.
func (r *Registry) unchanged(ctx context.Context, top digest.Digest) {
	l := r.lookups
	if l == nil || r.needsSignature || !l.host.isFresh(l.repo, top) {
		return
	}
	// What the last sync could not get is asked for again, or its warning would be cleared for nothing.
	record, err := r.stored.Record(ctx, top)
	l.spares = err == nil && len(record.Warnings)+len(record.Absent) == 0
	l.sampled = l.host.isSampled(l.repo, top)
}

// dueForms returns the lookups that subject is to get.
func (r *Registry) dueForms(ctx context.Context, subject digest.Digest) []form {
	l := r.lookups
	if l == nil || !l.spares {
		return allForms
	}
	if _, err := r.stored.Manifest(ctx, subject); err != nil {
		return allForms
	}
	err := l.host.listTags(ctx, l.repo, r.Remote)
	if Temporary(err) || err != nil && l.sampled {
		return allForms
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	var due []form
	for _, f := range allForms {
		if l.host.has(f) || l.sampled && f == byReferrers {
			due = append(due, f)
		} else if !slices.Contains(l.spared, f) {
			l.spared = append(l.spared, f)
		}
	}
	return due
}

// answered notes the outcome of one lookup.
func (l *imageLookups) answered(f form, found bool, err error) {
	if l != nil && found {
		l.host.learn(f)
	}
	if err != nil {
		l.doubt()
	}
}

// doubt notes an answer that is no proof of absence, such as a 403.
func (l *imageLookups) doubt() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.doubted = true
}

func (l *imageLookups) outcome() (spared []form, doubted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.spared), l.doubted
}
