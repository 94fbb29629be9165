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
	unchanged, sampled bool

	mu      sync.Mutex
	spared  []form
	doubted bool
}

// noteUnchanged says that the upstream still has the image top where the store has it.
func (r *Registry) noteUnchanged(ctx context.Context, top digest.Digest) {
	l := r.lookups
	if l == nil || r.needsSignature || !l.host.isFresh(l.repo, top) {
		return
	}
	// What the last sync could not get is asked for again, or its warning would be cleared for nothing.
	record, err := r.stored.Record(ctx, top)
	l.unchanged = err == nil && len(record.Warnings)+len(record.Absent) == 0
	l.sampled = l.host.isSampled(l.repo, top)
}

// spares reports whether subject may do without some lookups. A new attachment of an old image may not.
func (r *Registry) spares(ctx context.Context, subject digest.Digest) bool {
	if r.lookups == nil || !r.lookups.unchanged {
		return false
	}
	_, err := r.stored.Manifest(ctx, subject)
	return err == nil
}

// expectsNone reports whether every lookup is likely to be spared.
func (l *imageLookups) expectsNone() bool {
	return !l.sampled && !slices.ContainsFunc(allForms, l.host.has)
}

// spare reports whether the lookup in form f is left out, and notes that.
func (l *imageLookups) spare(ctx context.Context, f form, remote *Remote) bool {
	if l.host.has(f) || l.sampled && f == byReferrers {
		return false
	}
	err := l.host.listTags(ctx, l.repo, remote)
	if l.host.has(f) || err != nil && (l.sampled || Temporary(err)) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.spared, f) {
		l.spared = append(l.spared, f)
	}
	return true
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
