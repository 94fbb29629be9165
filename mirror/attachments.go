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

// A form is one way in which a registry ties a signature, an attestation or an SBOM to its
// subject, and takes one lookup. It is spelled as the suffix of its tag.
type form string

// byReferrers is the referrers API, whose fallback tag has no suffix.
const byReferrers form = ""

// allForms has cosign's after that.
var allForms = []form{byReferrers, ".sig", ".att", ".sbom"}

// formsAmong returns those that any of tags is in.
func formsAmong(tags []string) (forms []form) {
	for _, tag := range tags {
		f := form(path.Ext(tag))
		if slices.Contains(allForms, f) && !slices.Contains(forms, f) && naming.AttachmentTag(tag) {
			forms = append(forms, f)
		}
	}
	return forms
}

// Referrers returns the signatures, attestations and SBOMs of subject: those that the
// referrers API lists, and those under cosign's tags.
func (r *Registry) Referrers(ctx context.Context, subject digest.Digest) ([]graph.Found, error) {
	return r.referrers.Do(subject, func() ([]graph.Found, error) {
		type answer struct {
			found []graph.Found
			err   error
		}
		spares := r.spares(ctx, subject)
		workers := len(allForms)
		if spares && r.lookups.expectsNone() {
			workers = 1
		}
		answers := parallel.Map(workers, allForms, func(f form) (a answer) {
			if spares && r.lookups.spare(ctx, f, r.Remote) {
				return a
			}
			if f == byReferrers {
				a.found, a.err = r.Listed(ctx, subject)
			} else {
				a.found, a.err = r.attached(ctx, naming.ReferrersTag(subject)+string(f))
			}
			r.lookups.answered(f, len(a.found) > 0, a.err)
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
		r.lookups.doubt()
	}
	if errors.Is(err, upstream.ErrUnsupported) || errors.Is(err, upstream.ErrNotFound) {
		found, err = r.attached(ctx, naming.ReferrersTag(subject))
	}
	for _, referrer := range referrers {
		found = append(found, graph.Found{Repository: r, Digest: referrer.Digest})
	}
	return found, err
}

// attached returns what a signature's or a referrers tag points at, if it exists.
func (r *Registry) attached(ctx context.Context, tag string) ([]graph.Found, error) {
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
		r.lookups.doubt()
		return nil, nil
	case err != nil:
		return nil, err
	case naming.ReferrersTag(desc.Digest) == tag: // GitLab reads the fallback tag as a digest, and answers with the subject itself
		return nil, nil
	}
	m, err := r.resolved(ctx, tag, desc.Digest)
	if errors.Is(err, upstream.ErrNotFound) {
		r.lookups.doubt()
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []graph.Found{{Repository: r, Digest: m.Digest, Tags: []store.Tag{{Name: tag}}}}, nil
}
