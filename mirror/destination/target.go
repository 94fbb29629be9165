package destination

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

const (
	parallelLookups = 16
	// parallelRewrites bounds the chart archives that are in memory at once.
	parallelRewrites = 2
)

// target is the registry as a [graph.Target].
type target struct {
	*Registry
	outcomes map[*graph.Node]*Outcome
	// complete has the nodes of which the source has every blob. The others are those of other
	// platforms, and a registry takes no manifest without its layers.
	complete map[*graph.Node]bool
	// attached has the signatures and other referrers, which go with their subjects. One
	// that has a tag of its own, or lacks a part, has its own turn.
	attached map[*graph.Node]bool
	// named has those that are more than an index's children.
	named map[*graph.Node]bool
	// tags has each REPO:TAG of the graph.
	tags map[string]bool

	merging   *parallel.Limit[string]
	rewriting *semaphore.Weighted
}

// Copy is [graph.Copy] to the registry, for a graph whose blobs have been checked.
func (r *Registry) Copy(ctx context.Context, g *graph.Graph) (map[*graph.Node]*Outcome, error) {
	t := &target{
		Registry:  r,
		outcomes:  map[*graph.Node]*Outcome{},
		complete:  map[*graph.Node]bool{},
		attached:  map[*graph.Node]bool{},
		named:     map[*graph.Node]bool{},
		tags:      map[string]bool{},
		merging:   parallel.NewLimit[string](1),
		rewriting: semaphore.NewWeighted(parallelRewrites),
	}
	nodes := g.Nodes()
	for _, n := range nodes {
		t.note(n)
	}
	for _, root := range g.Roots {
		t.named[root.To] = true
	}
	parallel.Each(parallelLookups, nodes, func(n *graph.Node) { t.lookFor(ctx, n) })
	return t.outcomes, graph.Copy(ctx, g, t)
}

func (t *target) note(n *graph.Node) {
	t.outcomes[n] = &Outcome{}
	t.complete[n] = n.Complete() && n.Unverified == nil
	for _, attachment := range attachmentsOf(n) {
		t.attached[attachment] = !attachment.HasOwnTag() && attachment.Fault() == nil
	}
	for _, e := range n.Edges {
		t.named[e.To] = true
	}
	for _, tag := range n.Tags {
		t.tags[n.Repo+":"+tag.Name] = true
	}
}

// sendsAhead reports whether n's blobs are known to go to n's own repository. Those of a chart
// and a signature wait until it is clear where the chart goes.
func (t *target) sendsAhead(n *graph.Node) bool {
	return t.complete[n] && n.Archive == nil && !t.attached[n] && !t.Home(n.Repo)
}

// lookFor finds out early what can be mounted. An error is met again when n's turn comes.
func (t *target) lookFor(ctx context.Context, n *graph.Node) {
	if !t.sendsAhead(n) {
		return
	}
	repo := t.repositoryOf(n.Repo)
	if had, _ := repo.had(ctx, n.Digest); had {
		for _, blob := range n.Blobs {
			repo.noteBlobs([]ocispec.Descriptor{blob.Descriptor})
		}
	}
}

// PutBlob leaves an error for Commit, which meets it again. A refusal is then told once, and not with each blob's digest.
func (t *target) PutBlob(ctx context.Context, n *graph.Node, blob ocispec.Descriptor) error {
	if !t.sendsAhead(n) {
		return nil
	}
	repo := t.repositoryOf(n.Repo)
	if had, err := repo.had(ctx, n.Digest); !had && err == nil {
		_ = t.sendBlob(ctx, repo, n, blob, t.outcomes[n])
	}
	return nil
}

func (t *target) sendBlob(ctx context.Context, repo repository, n *graph.Node, blob ocispec.Descriptor, out *Outcome) error {
	err := repo.putBlob(ctx, blob, t.opener(ctx, n.Source, blob), out)
	if !errors.Is(err, upstream.ErrMismatch) {
		return err
	}
	err = problem.Of(err).Fix("check what is between Atoll and %s, and push again", t.to.Host)
	if t.opts.Blame == nil {
		return err
	}
	return cmp.Or(t.opts.Blame(ctx, store.Ref{Repo: n.Repo, Digest: blob.Digest}), err)
}

func (t *target) opener(ctx context.Context, from graph.Repository, blob ocispec.Descriptor) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		if mirror.Inlined(blob) {
			return io.NopCloser(bytes.NewReader(blob.Data)), nil
		}
		content, _, err := from.Blob(ctx, blob)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{mirror.Counting(content, t.opts.Sent), content}, nil
	}
}

func (t *target) Commit(ctx context.Context, n *graph.Node) error {
	if !t.complete[n] || t.attached[n] || isReferrerList(n) || t.Home(n.Repo) {
		return nil
	}
	if err := t.checkPins(n); err != nil {
		return err
	}
	if n.Archive != nil && n.HasOwnTag() {
		return t.commitChart(ctx, n)
	}
	repo := t.repositoryOf(n.Repo)
	out := t.outcomes[n]
	m, err := t.publish(ctx, repo, n, n.Tags, out)
	if err != nil && t.named[n] {
		return err
	}
	if err != nil {
		return nil //nolint:nilerr // its index meets it again, and tells it once for all platforms
	}
	if m.Digest != n.Digest {
		out.Replacement = m.Digest
	}
	if n.Subject == "" {
		return nil
	}
	return t.list(ctx, repo, n.Subject, []*graph.Node{n}, out)
}
