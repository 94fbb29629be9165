package replica

import (
	"context"
	"errors"
	"io"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
)

const (
	// leaderTimeout is how long a client waits for the leader when the store has an answer too.
	// It is longer than the leader's own for an upstream.
	leaderTimeout = 2 * time.Second

	// confirmationTTL is how long a tag that the leader has confirmed is served unchecked, or tagTTL if that is less.
	confirmationTTL  = 3 * time.Second
	maxConfirmations = 20_000
)

// Upstream stands for the upstreams at a replica: it has the leader fetch.
type Upstream struct {
	link      *Link
	cfg       *config.Config
	confirmed *lru.Cache[confirmation, time.Time]
}

// confirmation has the stored digest in it, so it ends when the tag moves.
type confirmation struct {
	question
	stored digest.Digest
}

// Upstream returns the link's side for the registry under one config.
func (l *Link) Upstream(cfg *config.Config) *Upstream {
	u := &Upstream{link: l, cfg: cfg}
	u.confirmed, _ = lru.New[confirmation, time.Time](maxConfirmations) // the size is positive
	return u
}

// open reports whether the leader may fetch repo for any client.
func (u *Upstream) open(repo string) bool {
	return u.cfg.OnDemand.Allows(repo) && !u.cfg.ConfiguresChart(repo)
}

// ask puts a question to the leader. With none to answer, it fails only if there is nothing
// stored and onDemand would have let the leader fetch.
func (u *Upstream) ask(ctx context.Context, q question, stored, open bool) (reply, error) {
	optional := stored || !open
	if optional && u.link.Problem() != nil {
		return reply{}, registry.ErrNotAllowed
	}
	if stored {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, leaderTimeout)
		defer cancel()
	}
	out, err := u.link.send(ctx, peerRequest{Question: q})
	if err != nil && stored || optional && errors.Is(err, registry.ErrLeaderDown) {
		err = registry.ErrNotAllowed
	}
	return out, err
}

// Manifest asks the leader for what is not stored, and now and then for what is: it checks
// pulled-through tags, and learns from the manifests that are read which platforms to complete.
func (u *Upstream) Manifest(ctx context.Context, repo, reference string) (digest.Digest, error) {
	q := question{Kind: askManifest, Repo: repo, Reference: reference}
	stored, record, err := u.lookUp(ctx, repo, reference)
	if errors.Is(err, store.ErrNotFound) {
		out, err := u.ask(ctx, q, false, u.open(repo))
		return out.Digest, err
	} else if err != nil {
		return "", err
	}
	key := confirmation{q, stored}
	mayChange := record.Origin.Mirrored() && (u.open(repo) || record.Provisional())
	if !mayChange || u.isConfirmed(key) {
		return stored, nil
	}
	out, err := u.ask(ctx, q, true, true)
	if err == nil && out.Digest != stored {
		return out.Digest, nil
	}
	u.confirmed.Add(key, time.Now())
	return stored, nil
}

func (u *Upstream) isConfirmed(key confirmation) bool {
	at, ok := u.confirmed.Get(key)
	return ok && time.Since(at) < min(confirmationTTL, u.cfg.TagTTL)
}

func (u *Upstream) lookUp(ctx context.Context, repo, reference string) (d digest.Digest, record store.Record, err error) {
	s := u.link.store
	d, err = s.Catalog.Resolve(ctx, repo, reference)
	if err == nil {
		record, _ = s.Manifests.Record(ctx, repo, d) // with none, what is stored is served unchecked
	}
	return d, record, err
}

// Blob leaves the request to the leader, which sends the blob as it arrives.
func (u *Upstream) Blob(_ context.Context, repo string, _ digest.Digest) (io.ReadSeekCloser, error) {
	return nil, u.missingBlob(repo)
}

// BlobSize leaves the request to the leader.
func (u *Upstream) BlobSize(_ context.Context, repo string, _ digest.Digest) (int64, error) {
	return 0, u.missingBlob(repo)
}

func (u *Upstream) missingBlob(repo string) error {
	if u.open(repo) {
		return registry.ErrAskLeader
	}
	return store.ErrNotFound
}

// Referrers has the leader store the manifests that refer to d.
func (u *Upstream) Referrers(ctx context.Context, repo string, d digest.Digest) error {
	if !u.open(repo) {
		return store.ErrNotFound
	}
	_, err := u.link.store.Manifests.Get(ctx, repo, d)
	_, err = u.ask(ctx, question{Kind: askReferrers, Repo: repo, Reference: d.String()}, err == nil, true)
	return err
}

// Tags returns the tags that the leader can fetch.
func (u *Upstream) Tags(ctx context.Context, repo string) ([]string, error) {
	stored, err := u.link.store.Catalog.Has(ctx, repo)
	if err != nil {
		return nil, err
	}
	out, err := u.ask(ctx, question{Kind: askTags, Repo: repo}, stored, u.open(repo))
	return out.Tags, err
}

// Charts leaves the request to the leader if that has an upstream's index to merge in.
func (u *Upstream) Charts(ctx context.Context, folder string) (registry.Listing, error) {
	stored, err := u.link.store.Catalog.RepositoriesIn(ctx, folder)
	if err != nil {
		return nil, err
	}
	if _, err := u.ask(ctx, question{Kind: askCharts, Repo: folder}, len(stored) > 0, u.cfg.OnDemand.AllowsIndex(folder)); err != nil {
		return nil, err
	}
	return nil, registry.ErrAskLeader
}

// Variant has the leader rewrite a chart.
func (l *Link) Variant(ctx context.Context, c *store.Chart, target string) (digest.Digest, error) {
	out, err := l.send(ctx, peerRequest{Question: question{Kind: askVariant, Repo: c.Repo, Reference: c.Manifest.String(), Target: target}})
	return out.Digest, err
}

// Validate refuses, since pushes go to the leader.
func (*Link) Validate(context.Context, graph.Repository, *store.Manifest) (string, error) {
	return "", store.ErrReadOnly
}

// Miss keeps a name that an offline replica could not serve, for its next report.
func (l *Link) Miss(miss airgap.Miss) { l.misses.Add(miss, struct{}{}) }
