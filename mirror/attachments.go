package mirror

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// An attachmentScheme is one way in which a registry ties a signature, an attestation or an SBOM to its
// subject, and takes one lookup. It is spelled as the suffix of its tag.
type attachmentScheme string

// byReferrers is the referrers API, whose fallback tag has no suffix.
const byReferrers attachmentScheme = ""

// allSchemes are the referrers API and cosign's three tags.
var allSchemes = []attachmentScheme{byReferrers, ".sig", ".att", ".sbom"}

// schemesAmong returns the schemes that a repository's tags show to be in use.
func schemesAmong(tags []string) (schemes []attachmentScheme) {
	for _, tag := range tags {
		scheme := attachmentScheme(path.Ext(tag))
		if slices.Contains(allSchemes, scheme) && !slices.Contains(schemes, scheme) && naming.AttachmentTag(tag) {
			schemes = append(schemes, scheme)
		}
	}
	return schemes
}

// Referrers returns the signatures, attestations and SBOMs of subject: those that the
// referrers API lists, and those under cosign's tags.
func (r *Registry) Referrers(ctx context.Context, subject digest.Digest) ([]graph.Found, error) {
	return r.referrers.Do(subject, func() ([]graph.Found, error) {
		type answer struct {
			found []graph.Found
			err   error
		}
		maySkip := r.maySkip(ctx, subject)
		workers := len(allSchemes)
		if maySkip && r.lookups.expectsNone() {
			workers = 1
		}
		answers := parallel.Map(workers, allSchemes, func(scheme attachmentScheme) (a answer) {
			if maySkip && r.lookups.skip(ctx, scheme, r.Remote) {
				return a
			}
			if scheme == byReferrers {
				a.found, a.err = r.Listed(ctx, subject)
			} else {
				a.found, a.err = r.attachmentAt(ctx, naming.ReferrersTag(subject)+string(scheme))
			}
			r.lookups.answered(scheme, len(a.found) > 0, a.err)
			return a
		})
		var all answer
		for _, a := range answers {
			all.found = append(all.found, a.found...)
			if all.err == nil || Temporary(a.err) {
				all.err = a.err
			}
		}
		return all.found, all.err
	})
}

// Listed returns what the referrers API, or else its fallback tag, lists for subject.
func (r *Registry) Listed(ctx context.Context, subject digest.Digest) (found []graph.Found, err error) {
	referrers, err := r.Remote.Referrers(ctx, subject)
	if upstream.Refused(err) {
		r.lookups.noteInconclusive()
	}
	if errors.Is(err, upstream.ErrUnsupported) || errors.Is(err, upstream.ErrNotFound) {
		found, err = r.attachmentAt(ctx, naming.ReferrersTag(subject))
	}
	for _, referrer := range referrers {
		found = append(found, graph.Found{Repository: r, Digest: referrer.Digest})
	}
	return found, err
}

// attachmentAt returns what a signature's or a referrers tag points at, if it exists.
func (r *Registry) attachmentAt(ctx context.Context, tag string) ([]graph.Found, error) {
	desc, err := r.Remote.Resolve(ctx, tag)
	if r.needsSignature && path.Ext(tag) == ".sig" { // then none must be missed
		if errors.Is(err, upstream.ErrNotFound) {
			desc, _, err = r.Remote.Manifest(ctx, tag) // Nexus can answer HEAD with 404
		}
		if upstream.Forbidden(err) && !r.unlisted(ctx, tag) {
			return nil, err
		}
	}
	switch {
	case errors.Is(err, upstream.ErrNotFound):
		return nil, nil
	case upstream.Gone(err), upstream.Forbidden(err):
		r.lookups.noteInconclusive()
		return nil, nil
	case err != nil:
		return nil, err
	case naming.ReferrersTag(desc.Digest) == tag: // GitLab reads the fallback tag as a digest, and answers with the subject itself
		return nil, nil
	}
	m, err := r.manifestOfTag(ctx, tag, desc.Digest)
	if errors.Is(err, upstream.ErrNotFound) {
		r.lookups.noteInconclusive()
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []graph.Found{{Repository: r, Digest: m.Digest, Tags: []store.Tag{{Name: tag}}}}, nil
}
