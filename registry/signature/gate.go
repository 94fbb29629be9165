package signature

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Gate says what of a store may be served. It is safe for concurrent use.
type Gate struct {
	*Policy
	store *store.Store

	verdicts *cache.Cache[verdictKey, verdict]
	// lastHolder has, for a blob or a child, a manifest that holds it and was let through. A
	// client asks for that first, so a pull seldom needs holders.
	lastHolder *cache.Cache[part, digest.Digest]
	holders    *cache.Cache[repoKey, holders]
	lists      *cache.Cache[repoKey, []Entry]

	readingHolders *parallel.Limit[string]
}

// repoKey is a repository in one state. A blob that comes or goes is no revision, so the time counts too.
type repoKey struct {
	repo     string
	revision store.Revision
	minute   int64
}

type verdictKey struct {
	repoKey
	manifest digest.Digest
}

type verdict struct {
	signers []graph.Signer
	refusal error
}

// NewGate returns the gate of s under the rules of cfg.
func NewGate(s *store.Store, cfg *config.Config) *Gate {
	return &Gate{
		Policy: NewPolicy(cfg, s.Disk.TempDir()), store: s,
		verdicts:   cache.New[verdictKey](cachedVerdicts, cache.One[verdict]),
		lastHolder: cache.New[part](cachedVerdicts, cache.One[digest.Digest]),
		holders:    cache.New[repoKey](cachedHolders, func(h holders) int { return 1 + min(len(h), cachedHolders/2) }),
		lists:      cache.New[repoKey](cachedVerdicts, func(entries []Entry) int { return 1 + len(entries) }),

		readingHolders: parallel.NewLimit[string](1),
	}
}

func (g *Gate) stateOf(ctx context.Context, repo string) (repoKey, error) {
	revision, err := g.store.Catalog.Revision(ctx, repo)
	return repoKey{repo, revision, time.Now().Unix() / 60}, err
}

// Check returns [graph.ErrUnverified] unless the store's signatures let repo serve m, which need not be
// stored yet. There are no signers where no rule applies, and for what needs no signature.
func (g *Gate) Check(ctx context.Context, repo string, m *store.Manifest) ([]graph.Signer, error) {
	if !g.Applies(repo) {
		return nil, nil
	}
	state, err := g.stateOf(ctx, repo)
	if err != nil {
		return nil, err
	}
	v, err := g.verdicts.Get(verdictKey{state, m.Digest}, func() (verdict, error) {
		signers, err := g.judge(ctx, repo, m)
		if errors.Is(err, graph.ErrUnverified) {
			return verdict{refusal: err}, nil
		}
		return verdict{signers: signers}, err
	})
	return v.signers, cmp.Or(err, v.refusal)
}

// CheckStored is [Gate.Check] for a manifest that repo has.
func (g *Gate) CheckStored(ctx context.Context, repo string, d digest.Digest) ([]graph.Signer, error) {
	if !g.Applies(repo) {
		return nil, nil
	}
	m, err := g.store.ServedManifest(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	return g.Check(ctx, repo, m)
}

// Withholds reports whether a rule refuses a manifest that repo has. One that cannot be checked now is not refused.
func (g *Gate) Withholds(ctx context.Context, repo string, d digest.Digest) bool {
	_, err := g.CheckStored(ctx, repo, d)
	return errors.Is(err, graph.ErrUnverified)
}

// CheckName is [Gate.Check] for m under a tag or a digest.
func (g *Gate) CheckName(ctx context.Context, repo, reference string, m *store.Manifest) ([]graph.Signer, error) {
	signers, err := g.Check(ctx, repo, m)
	if err != nil || len(signers) > 0 || !g.Applies(repo) || naming.IsDigest(reference) || naming.AttachmentTag(reference) {
		return signers, err
	}
	return g.verifyStored(ctx, repo, m) // an attachment with a tag of its own is pulled for its own sake
}

// CheckFrom is [Gate.Check] that first asks from, which m comes from, for its signatures.
func (g *Gate) CheckFrom(ctx context.Context, repo string, from graph.Repository, m *store.Manifest) ([]graph.Signer, error) {
	signers, failure := g.verify(ctx, repo, from, m)
	if failure == nil {
		return signers, nil
	}
	signers, err := g.Check(ctx, repo, m)
	if len(signers) > 0 || unanswered(err) {
		return signers, err
	}
	return nil, failure
}

// unanswered reports whether err leaves open if something is signed.
func unanswered(err error) bool {
	return err != nil && !errors.Is(err, graph.ErrUnverified) && !store.Lost(err)
}

// CheckBlob returns nil if a manifest that repo may serve holds the blob d.
// If none holds it, the error is [store.ErrNotFound].
func (g *Gate) CheckBlob(ctx context.Context, repo string, d digest.Digest) error {
	if !g.Applies(repo) {
		return nil
	}
	blob := blobOf(repo, d)
	if _, ok := g.byLastHolder(ctx, blob); ok {
		return nil
	}
	holders, err := g.holdersOf(ctx, blob)
	if err != nil {
		return err
	}
	var first error
	for _, holder := range holders {
		_, err := g.CheckStored(ctx, repo, holder)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return cmp.Or(first, store.ErrNotFound)
}

func (g *Gate) judge(ctx context.Context, repo string, m *store.Manifest) (signers []graph.Signer, err error) {
	signers, err = g.signersOf(ctx, repo, m)
	if errors.Is(err, graph.ErrUnverified) && isAttachment(m) {
		err = nil
	}
	if err != nil {
		return nil, err
	}
	for _, blob := range m.Blobs() {
		g.lastHolder.Put(blobOf(repo, blob.Digest), m.Digest)
	}
	for _, child := range m.Children {
		g.lastHolder.Put(manifestOf(repo, child.Digest), m.Digest)
	}
	return signers, nil
}

// signersOf returns those of m, or else those of a manifest whose signature covers m.
func (g *Gate) signersOf(ctx context.Context, repo string, m *store.Manifest) ([]graph.Signer, error) {
	signers, refusal := g.verifyStored(ctx, repo, m)
	if !errors.Is(refusal, graph.ErrUnverified) {
		return signers, refusal
	}
	ref := manifestOf(repo, m.Digest)
	if signers, _ := g.byLastHolder(ctx, ref); len(signers) > 0 {
		return signers, nil
	}
	if isAttachment(m) {
		return nil, refusal // it is served all the same
	}
	holders, err := g.holdersOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	for _, holder := range holders {
		signers, err := g.CheckStored(ctx, repo, holder)
		if len(signers) > 0 || unanswered(err) {
			return signers, err
		}
	}
	return nil, refusal
}

func (g *Gate) verifyStored(ctx context.Context, repo string, m *store.Manifest) ([]graph.Signer, error) {
	return g.verify(ctx, repo, graph.StoredRepository{Store: g.store, Name: repo}, m)
}

func (g *Gate) byLastHolder(ctx context.Context, p part) (signers []graph.Signer, ok bool) {
	holder, known := g.lastHolder.Peek(p)
	if !known {
		return nil, false
	}
	signers, err := g.CheckStored(ctx, p.Repo, holder)
	return signers, err == nil
}
