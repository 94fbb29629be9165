package pullthrough

import (
	"context"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// imgpkg pulls a Carvel bundle's own layer, and at most asks whether its images are beside it. Pods
// pull only those that they run. So the images are part of the Carvel bundle's completion.

// parallelCarvelBundles is for each host. The walk of one holds the layers of those inside it in memory.
const parallelCarvelBundles = 2

// fillListed stores the images that a stored manifest lists, if it is a Carvel bundle.
func (p *Cache) fillListed(ctx context.Context, g permission, manifest digest.Digest) error {
	bundle := store.Ref{Repo: g.repo, Digest: manifest}
	lacks, err := p.lacksListed(ctx, bundle)
	if err != nil || !lacks {
		return err
	}
	_, err = p.listed.Get(ctx, bundle, flight.Forever, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, p.copyListed(ctx, g, manifest)
	})
	return err
}

// lacksListed reports whether a stored manifest is a Carvel bundle with an image that is not complete.
func (p *Cache) lacksListed(ctx context.Context, bundle store.Ref) (bool, error) {
	root := &graph.Root{Edge: graph.Edge{Repo: bundle.Repo, Digest: bundle.Digest}, Unselected: true}
	g, err := graph.Walk(ctx, graph.Stored(p.store), []*graph.Root{root}, p.upstreams.CarvelFilter())
	if err != nil || !root.To.ListsImages() {
		return false, err
	}
	err = g.Check(ctx, graph.Served(p.store))
	return listedFailure(root) != nil, err
}

func (p *Cache) copyListed(ctx context.Context, g permission, manifest digest.Digest) error {
	release, err := p.completions.bundles.Acquire(ctx, naming.First(g.repo))
	if err != nil {
		return err
	}
	defer release()
	s := p.session(g.via.Access)
	s.Background = true
	defer s.Close(ctx)
	images, err := s.WalkCarvelBundle(ctx, p.cfg.Names().Image(g.repo, "", manifest))
	if err != nil {
		return err
	}
	target := listedTarget{cache: p, blobs: semaphore.NewWeighted(parallelCompletionBlobs)}
	if err := graph.Copy(ctx, images, target); err != nil {
		return err
	}
	return listedFailure(images.Roots[0])
}

// listedFailure says why a listed image is not complete, or returns nil. A cause that may pass comes first.
func listedFailure(root *graph.Root) error {
	gaps := slices.DeleteFunc(root.Gaps(), func(gap graph.Gap) bool { return !gap.Fetchable() })
	if len(gaps) == 0 {
		return nil
	}
	first := gaps[max(0, slices.IndexFunc(gaps, func(gap graph.Gap) bool { return mayPass(gap.Err) }))]
	if problem.KindOf(first.Err) == problem.NotStored {
		return problem.New(problem.Denied, "%s, and outside onDemand", first.Problem().Text)
	}
	return first.Problem().About("")
}

func mayPass(err error) bool { return mirror.Temporary(err) || noRoom(err) }

// lastingFailure spares the upstreams a question about each image at each pull, while one is not to be had.
func lastingFailure(ttl time.Duration) func(error) time.Duration {
	return func(err error) time.Duration {
		if err == nil || mayPass(err) {
			return 0
		}
		return ttl
	}
}

// listedTarget is the store as the target of a Carvel bundle's images. It gets each blob as a client
// would, so that the two share one download and both keep out of the disk's reserve.
type listedTarget struct {
	cache *Cache
	blobs *semaphore.Weighted
}

func (t listedTarget) PutBlob(ctx context.Context, n *graph.Node, blob ocispec.Descriptor) error {
	_, err := t.cache.store.Blobs.Check(ctx, t.cache.upstreams.ReusableFrom(n.Repo), blob)
	from, fetches := n.Source.(*mirror.Registry)
	if !store.Lost(err) || !fetches {
		return err
	}
	g, err := t.cache.permitByPattern(from.Remote.Name)
	if err != nil {
		return err
	}
	if err := t.cache.completion(g, t.blobs).PutBlob(ctx, n, blob); err != nil {
		return err
	}
	return t.cache.store.Blobs.Link(ctx, n.Repo, g.repo, blob.Digest)
}

func (t listedTarget) Commit(ctx context.Context, n *graph.Node) error {
	release, err := t.cache.claim(n.Size)
	if err != nil {
		return err
	}
	defer release()
	return t.cache.upstreams.Target(store.PulledThrough).Commit(ctx, n)
}

// keepsListed returns an error if a tag would lose images by moving to next, and may not later.
func (p *Cache) keepsListed(ctx context.Context, g permission, old store.Ref, next digest.Digest) error {
	failure := p.fillListed(ctx, g, next)
	if !mayPass(failure) {
		return nil
	}
	lacked, err := p.lacksListed(ctx, old)
	if lacked || err != nil {
		return err
	}
	return failure
}
