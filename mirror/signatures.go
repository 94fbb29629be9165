package mirror

import (
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

// Signatures returns the gate of a's store, under the rules of its config.
func (a *Archives) Signatures() *signature.Gate { return a.gate }

// signedChart returns c if it meets the config's rules, or else the upstream's manifest of the
// same archive if that does: a publisher may add a .prov file, or push again and sign.
func (s *Session) signedChart(ctx context.Context, c *Chart) (*Chart, error) {
	signed, refusal := s.checkSignatures(ctx, c)
	if !errors.Is(refusal, graph.ErrUnverified) || c.New || !c.Ref.HasUpstream() {
		return signed, refusal
	}
	again, err := s.fetchAgain(ctx, c)
	switch {
	case Temporary(err):
		return nil, err
	case again == nil:
		return nil, refusal
	}
	return s.checkSignatures(ctx, again)
}

// withheldInPlaceOf returns the stored chart that has the version of n, if a rule withholds that and not n, whose manifest is m.
func (a *Archives) withheldInPlaceOf(ctx context.Context, n *graph.Node, m *store.Manifest) (digest.Digest, error) {
	if n.Version == "" || len(n.Tags) == 0 || !a.gate.Applies(n.Repo) {
		return "", nil
	}
	contents, err := a.store.ContentsAt(ctx, n.Repo, n.Version)
	if err != nil {
		return "", err
	}
	old := contents.Chart(n.Version)
	if old == nil || old.Manifest == n.Digest || old.Record.VendoredFallback() {
		return "", nil
	}
	if _, err := a.gate.CheckStored(ctx, n.Repo, old.Manifest); !errors.Is(err, graph.ErrUnverified) {
		return "", err
	} else if old.Archive != n.Archive.Digest {
		return "", problem.New("", "its version is stored with another archive, and %w", err).Fix("remove that first")
	}
	_, err = a.gate.CheckFrom(ctx, n.Repo, n.Source, m)
	return old.Manifest, err
}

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
