package signature

import (
	"context"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

const parallelChecks = 16

// CheckGraph notes the signers of all that a walk has found under a rule, or why it has none, which
// is then its fault. The only error is that ctx has ended.
func (p *Policy) CheckGraph(ctx context.Context, walked *graph.Graph) error {
	return p.checkGraph(ctx, walked, p.verify)
}

// CheckGraph is [Policy.CheckGraph] for which the store's signatures count too.
func (g *Gate) CheckGraph(ctx context.Context, walked *graph.Graph) error {
	return g.checkGraph(ctx, walked, g.CheckFrom)
}

// verifyFunc returns the signers of a manifest that comes from a repository.
type verifyFunc func(ctx context.Context, repo string, from graph.Repository, m *store.Manifest) ([]graph.Signer, error)

func (p *Policy) checkGraph(ctx context.Context, walked *graph.Graph, verify verifyFunc) error {
	if len(p.cfg.Signatures) == 0 {
		return nil
	}
	c := &graphCheck{verify: verify, dependents: walked.Dependents()}
	wanted := map[*graph.Node]bool{}
	for _, root := range walked.Roots {
		wanted[root.To] = true
	}
	nodes := slices.DeleteFunc(walked.Nodes(), func(n *graph.Node) bool {
		needed := slices.ContainsFunc(c.dependents[n], needsOwnVerdict)
		return n.Err != nil || !p.Applies(n.Repo) || !wanted[n] && !needed
	})
	parallel.Each(parallelChecks, nodes, func(n *graph.Node) { n.Signers, n.Unverified = c.judge(ctx, n) })
	return context.Cause(ctx)
}

// needsOwnVerdict reports whether the verdict on an edge's start says nothing of its end. A list of referrers needs no signature.
func needsOwnVerdict(e *graph.Edge) bool {
	return !e.Kind.Part() || e.Kind == graph.Referrer || e.From.Attachment()
}

type graphCheck struct {
	verify     verifyFunc
	dependents map[*graph.Node][]*graph.Edge
	checked    parallel.Once[*graph.Node, []graph.Signer]
}

func (c *graphCheck) judge(ctx context.Context, n *graph.Node) ([]graph.Signer, error) {
	if !n.HasOwnTag() && onlyAttachments(ctx, n) {
		return nil, nil
	}
	return c.signersOf(ctx, n)
}

// signersOf returns those of n, or else those of a node whose signature covers it.
func (c *graphCheck) signersOf(ctx context.Context, n *graph.Node) ([]graph.Signer, error) {
	return c.checked.Do(n, func() ([]graph.Signer, error) {
		m, err := n.Source.Manifest(ctx, n.Digest)
		if err != nil {
			return nil, err
		}
		signers, refusal := c.verify(ctx, n.Repo, n.Source, m)
		if refusal == nil {
			return signers, nil
		}
		for _, e := range c.dependents[n] {
			if !covers(e) {
				continue
			}
			if signers, err := c.signersOf(ctx, e.From); len(signers) > 0 || unanswered(err) {
				return signers, err
			}
		}
		return nil, refusal
	})
}

// onlyAttachments reports whether n needs no signature. A list of referrers is wanted for those that
// are served, but any other index for all that it lists.
func onlyAttachments(ctx context.Context, n *graph.Node) bool {
	return !slices.ContainsFunc(n.Parts(), func(p graph.Part) bool {
		if p.Node != n && (p.Err != nil || n.Attachment()) {
			return false
		}
		m, err := p.Source.Manifest(ctx, p.Digest)
		return err != nil || !isAttachment(m)
	})
}
