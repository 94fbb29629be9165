package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

// Signatures returns the gate of a's store, under the rules of its config.
func (a *Archives) Signatures() *signature.Gate { return a.gate }

// checkSignatures returns c if it meets the config's rules.
func (s *Session) checkSignatures(ctx context.Context, c *Chart) (*Chart, error) {
	_, err := s.gate.CheckFrom(ctx, c.stored.Name, c, c.manifest)
	unasked := c.Ref.Repo.OCI() && c.Ref.HasUpstream() && c.registry == nil && !c.Reached && c.VendoredIn() == ""
	switch {
	case err == nil:
		return c, nil
	case errors.Is(err, graph.ErrUnverified) && (c.record.AwaitsProvenance || unasked):
		return nil, problem.New(problem.Temporary, "its upstream failed when it was asked for the signature, and until it answers, %s", problem.Of(err).Text)
	default:
		return nil, err
	}
}

// KeptSignature returns why a publication is to be left out: it would move a tag such as
// sha256-DIGEST.sig, and take with it the signature by which something is served.
func (a *Archives) KeptSignature(ctx context.Context, p store.Publication) *problem.Error {
	if !slices.ContainsFunc(p.Tags, func(tag store.Tag) bool { return a.gate.Unsigns(ctx, p.Repo, tag.Name, p.Manifest) }) {
		return nil
	}
	return problem.New("", "it stays, since it has the signature that a rule asks for, and the new one has not")
}
