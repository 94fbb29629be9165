package signature

import (
	"context"
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// maxReferrers bounds those of one manifest that are looked at.
const maxReferrers = 1000

// search looks for a signature of one manifest that meets one rule.
type search struct {
	*Policy
	rule    *config.SignatureRule
	from    graph.Repository
	repo    string
	subject *store.Manifest

	read    int
	reasons []string
	// failure is why something could not be read. One that may pass outranks any other.
	failure error
}

func (s *search) run(ctx context.Context) (graph.Signer, error) {
	signer := s.inProvenance(ctx)
	if signer == nil {
		signer = s.inReferrers(ctx)
	}
	switch {
	case signer != nil:
		signer.Rule = s.rule.Match
		signer.Signed = s.subject.Digest
		return *signer, nil
	case s.failure != nil:
		return graph.Signer{}, unchecked(s.rule, s.failure)
	}
	return graph.Signer{}, unverified(s.rule, s.subject, s.reasons)
}

func (s *search) inProvenance(ctx context.Context) *graph.Signer {
	if len(s.rule.Keyrings) == 0 {
		return nil
	}
	return s.try(s.subject.Digest, func() (outcome, error) { return s.checkProvenance(ctx) })
}

func (s *search) inReferrers(ctx context.Context) *graph.Signer {
	if len(s.rule.Keys) == 0 && s.rule.Keyless == nil {
		return nil
	}
	before := len(s.reasons)
	referrers, err := s.from.Referrers(ctx, s.subject.Digest)
	s.fail(err)
	for _, referrer := range referrers {
		if signer := s.inReferrer(ctx, referrer.Digest, true); signer != nil {
			signer.Signature = referrer.Digest
			return signer
		}
	}
	if len(s.reasons) == before {
		s.reasons = append(s.reasons, "it has no cosign signature")
	}
	return nil
}

// inReferrer also looks into the index that a registry with no referrers API lists them in.
func (s *search) inReferrer(ctx context.Context, d digest.Digest, mayList bool) *graph.Signer {
	s.read++
	if s.read > maxReferrers {
		s.reasons = append(s.reasons, fmt.Sprintf("it has more referrers than the limit of %d", maxReferrers))
		return nil
	}
	m, err := s.from.Manifest(ctx, d)
	if err != nil {
		s.failOrLack(err)
		return nil
	}
	if !m.IsIndex() {
		return s.try(d, func() (outcome, error) { return checkCosign(ctx, s.rule, s.from, m, s.subject.Digest) })
	}
	if !mayList {
		return nil
	}
	for _, child := range m.Children {
		if signer := s.inReferrer(ctx, child.Digest, false); signer != nil {
			return signer
		}
	}
	return nil
}

// try returns the signer that a check finds in a manifest, or notes why there is none.
func (s *search) try(signature digest.Digest, run func() (outcome, error)) *graph.Signer {
	found, err := s.checks.Get(check{s.rule, store.Ref{Repo: s.repo, Digest: s.subject.Digest}, signature}, run)
	if err != nil {
		s.failOrLack(err)
		return nil
	}
	s.reasons = append(s.reasons, found.reasons...)
	if found.signer == nil {
		return nil
	}
	return new(*found.signer)
}

// failOrLack notes why a part of a signature could not be read. One that is gone is no signature.
func (s *search) failOrLack(err error) {
	if store.Lost(err) || problem.KindOf(err) == problem.Absent {
		s.reasons = append(s.reasons, "a part of a signature is missing")
		return
	}
	s.fail(err)
}

func (s *search) fail(err error) {
	if s.failure == nil || problem.KindOf(err) == problem.Temporary {
		s.failure = err
	}
}
