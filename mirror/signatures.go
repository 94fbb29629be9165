package mirror

import (
	"context"
	"errors"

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

// keptSignatures returns those of p's tags, such as sha256-DIGEST.sig, that must stay where they
// are, since they have the signature by which something is served.
func (a *Archives) keptSignatures(ctx context.Context, p store.Publication) (kept []store.TagOutcome) {
	for _, tag := range p.Tags {
		if a.gate.Unsigns(ctx, p.Repo, tag.Name, p.Manifest) {
			current, _ := a.store.Tags.Resolve(ctx, p.Repo, tag.Name) // it was read just now
			why := problem.New("", "it stays at %s, since only that has the signature that a rule asks for", current)
			kept = append(kept, store.TagOutcome{Name: tag.Name, Before: current, Kept: why})
		}
	}
	return kept
}
