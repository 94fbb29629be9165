package pullthrough

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// A client fetches only the layers that it lacks, so what passes through is not yet an
// image that works offline. The rest is fetched in the background.

const (
	// Together these leave half of a host's connections to waiting clients.
	parallelCompletions     = 4
	parallelCompletionBlobs = 2

	queuedCompletions  = 1024
	completionAttempts = 5
)

// completions is the background work under way.
type completions struct {
	working *parallel.Limit[string] // by host
	bundles *parallel.Limit[string] // Carvel's, by host

	// done spares each pull of a complete image a look at all its blobs. An entry holds only
	// while the store's count of losses is the same.
	done *lru.Cache[store.Ref, uint64]

	mu      sync.Mutex
	running map[storedTag]bool // with a tag if the work is to move it
}

func (c *completions) init() {
	c.working = parallel.NewLimit[string](parallelCompletions * parallelCompletionBlobs)
	c.bundles = parallel.NewLimit[string](parallelCarvelBundles)
	c.running = map[storedTag]bool{}
	c.done, _ = lru.New[store.Ref, uint64](rememberedDigests) // fails only for a size below 1
}

func (c *completions) has(key storedTag) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[key]
}

// inBackground starts work unless it is under way. If too much is, it is left to the next pull.
func (p *Cache) inBackground(ctx context.Context, key storedTag, work func(context.Context)) {
	c := &p.completions
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[key] || len(c.running) >= queuedCompletions {
		return
	}
	err := p.tasks.Go(ctx, func(ctx context.Context) {
		work(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, key)
	})
	if err == nil {
		c.running[key] = true
	}
}

// knownComplete reports whether a manifest was found complete, with nothing lost since.
func (p *Cache) knownComplete(manifest store.Ref) bool {
	losses, ok := p.completions.done.Get(manifest)
	return ok && losses == p.store.Losses()
}

// complete fetches the rest of a stored manifest: an image's blobs, an index's
// manifests and configs, or a Carvel bundle's images.
func (p *Cache) complete(ctx context.Context, g permission, manifest digest.Digest) {
	key := store.Ref{Repo: g.repo, Digest: manifest}
	losses := p.store.Losses()
	if p.knownComplete(key) {
		return
	}
	p.inBackground(ctx, storedTag{Ref: key}, func(ctx context.Context) {
		pauses := &backoff.ExponentialBackOff{InitialInterval: 2 * time.Second, Multiplier: 4, MaxInterval: time.Minute}
		m, err := backoff.Retry(ctx, func() (*store.Manifest, error) {
			m, err := p.store.Manifests.Get(ctx, g.repo, manifest)
			if err == nil {
				err = p.fill(ctx, g, manifest, nil)
			}
			if err == nil {
				err = p.fillListed(ctx, g, manifest)
			}
			if err != nil && !upstream.Temporary(err) {
				err = backoff.Permanent(err)
			}
			return m, err
		}, backoff.WithMaxTries(completionAttempts), backoff.WithBackOff(pauses))
		if err == nil {
			p.completions.done.Add(key, losses)
			p.history.forgetBlobs(g.repo, m)
			p.store.Manifests.Uncache(key) // a pull needs less of it than this did
		} else if ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) { // it may have been collected
			p.log.Warn("an image is not complete yet; the next pull tries again", "repository", g.repo, "digest", manifest, "error", err)
		}
	})
}

// fill stores all of a manifest, but of an index only the layers that these platforms run.
func (p *Cache) fill(ctx context.Context, g permission, top digest.Digest, platforms []ocispec.Platform) error {
	held := p.store.Holder()
	defer held.Release()
	c := p.completion(g, semaphore.NewWeighted(parallelCompletionBlobs))
	filter := graph.Filter{Platforms: platforms, ForClient: true, Only: []graph.Kind{graph.Child}, Hold: held.Hold}
	filter.OtherPlatform = c.deferIfScarce
	parts, root, err := walk(ctx, g.repo, graph.Found{Repository: c, Digest: top}, filter)
	if err != nil {
		return err
	}
	foreignErr := parts.CheckForeign(ctx, c.foreignLayer)
	copyErr := graph.Copy(ctx, parts, c)
	return cmp.Or(foreignErr, copyErr, root.Failure())
}

// completion is both ends of the copy that completes an image. It gets each part as a client
// would, so that the two share one download.
type completion struct {
	graph.StoredRepository
	cache      *Cache
	permission permission
	blobs      *semaphore.Weighted
}

func (p *Cache) completion(g permission, blobs *semaphore.Weighted) completion {
	return completion{
		StoredRepository: graph.StoredRepository{Store: p.store, Name: g.repo},
		cache:            p,
		permission:       g,
		blobs:            blobs,
	}
}

func (c completion) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	if _, err := c.cache.byDigest(ctx, c.Name, d, true); err != nil {
		return nil, err
	}
	return c.StoredRepository.Manifest(ctx, d)
}

// deferIfScarce spends nothing that is scarce on a platform that no client has asked for.
func (c completion) deferIfScarce(ctx context.Context, d digest.Digest) error {
	if !c.cache.stores(ctx, c.Name, d) && (c.cache.countsManifests(c.Name) || c.permission.remote.Scarce(ctx, d)) {
		return graph.ErrDeferred
	}
	return nil
}

// countsManifests reports whether the upstream is Docker Hub, which counts the pulls of a paid
// plan too, and reports no quota for them.
func (p *Cache) countsManifests(repo string) bool {
	return naming.First(repo) == naming.DockerHub && p.cfg.Upstreams[naming.DockerHub].URL == nil
}

func (c completion) foreignLayer(ctx context.Context, _ *graph.Node, blob *graph.Blob) (int64, error) {
	if size, err := c.Store.Blobs.Size(ctx, c.Name, blob.Digest); err == nil {
		return size, nil
	}
	return c.permission.remote.BlobSize(ctx, blob.Digest)
}

// Record returns an empty record, so that every absent part is asked for again.
func (completion) Record(context.Context, digest.Digest) (store.Record, error) {
	return store.Record{}, nil
}

func (c completion) PutBlob(ctx context.Context, _ *graph.Node, blob ocispec.Descriptor) error {
	if _, err := c.Store.Blobs.Size(ctx, c.Name, blob.Digest); !store.Lost(err) {
		return err
	}
	if err := c.blobs.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.blobs.Release(1)
	release, err := c.cache.completions.working.Acquire(ctx, naming.First(c.Name))
	if err != nil {
		return err
	}
	defer release()
	return c.cache.relay(ctx, c.permission, blob).Wait(ctx)
}

// Commit has nothing to do, since each manifest was served as it came.
func (completion) Commit(context.Context, *graph.Node) error { return nil }
