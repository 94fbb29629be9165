package mirror

import (
	"context"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
)

// Finding the signatures, attestations and SBOMs of a manifest takes four lookups, one for each
// [attachmentScheme]. For a sync with no change they would be most of its requests. So for lookupLifetime
// after an unchanged image last got all four, it skips the schemes that its host has never used.
//
// Three things show such a scheme sooner: the tag list of the repository, the lookups of any other image
// of the host, and those of a few sampled ones. The same sync then repeats what it has skipped. A tag list
// shows nothing if it is refused, out of date, held back by the host, or longer than one page for each
// image.
//
// An image always gets all four if it is new or has changed, is under a signatures rule, or had one fail
// or be refused.

// imageLookups are those of one image or chart, with its parts. A nil one skips and remembers nothing.
type imageLookups struct {
	host *hostLookups
	repo string // as the host knows it

	// These are set before the first lookup.
	unchanged, sampled bool

	mu           sync.Mutex
	skipped      []attachmentScheme
	inconclusive bool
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

// maySkip reports whether subject may do without some lookups. A new attachment of an old image may not.
func (r *Registry) maySkip(ctx context.Context, subject digest.Digest) bool {
	if r.lookups == nil || !r.lookups.unchanged {
		return false
	}
	_, err := r.stored.Manifest(ctx, subject)
	return err == nil
}

// expectsNone reports whether every lookup is likely to be skipped.
func (l *imageLookups) expectsNone() bool {
	return !l.sampled && !slices.ContainsFunc(allSchemes, l.host.has)
}

// skip reports whether the lookup in a scheme is left out, and notes that.
func (l *imageLookups) skip(ctx context.Context, scheme attachmentScheme, remote *Remote) bool {
	if l.host.has(scheme) || l.sampled && scheme == byReferrers {
		return false
	}
	err := l.host.listTags(ctx, l.repo, remote)
	if l.host.has(scheme) || err != nil && (l.sampled || Temporary(err)) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.skipped, scheme) {
		l.skipped = append(l.skipped, scheme)
	}
	return true
}

// answered notes the outcome of one lookup.
func (l *imageLookups) answered(scheme attachmentScheme, found bool, err error) {
	if l != nil && found {
		l.host.learn(scheme)
	}
	if err != nil {
		l.noteInconclusive()
	}
}

// noteInconclusive notes an answer that is no proof of absence, such as a 403.
func (l *imageLookups) noteInconclusive() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inconclusive = true
}

func (l *imageLookups) outcome() (skipped []attachmentScheme, inconclusive bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.skipped), l.inconclusive
}
