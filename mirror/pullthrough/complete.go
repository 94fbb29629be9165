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

	// done spares each pull of a complete image a look at all its blobs. An entry holds only
	// while the store's count of losses is the same.
	done *lru.Cache[part, uint64]

	mu      sync.Mutex
	running map[storedTag]bool // with a tag if the work is to move it
}

func (c *completions) init() {
	c.working = parallel.NewLimit[string](parallelCompletions * parallelCompletionBlobs)
	c.running = map[storedTag]bool{}
	c.done, _ = lru.New[part, uint64](rememberedParts) // fails only for a size below 1
}

func (c *completions) has(key storedTag) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[key]
}

// inBackground starts work unless it is under way. If the semaphore is full it is left to the next pull.
func (p *Cache) inBackground(key storedTag, work func(context.Context)) {
	c := &p.completions
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[key] || len(c.running) >= queuedCompletions {
		return
	}
	err := p.tasks.Go(func(ctx context.Context) {
		work(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, key)
	})
	if err == nil {
		c.running[key] = true
	}
}

// complete fetches the rest of a stored manifest: an image's blobs, or an index's
// manifests and configs.
func (p *Cache) complete(g grant, manifest digest.Digest) {
	key, losses := part{g.repo, manifest}, p.store.Losses()
	if then, ok := p.completions.done.Get(key); ok && then == losses {
		return
	}
	p.inBackground(storedTag{part: key}, func(ctx context.Context) {
		pauses := &backoff.ExponentialBackOff{InitialInterval: 2 * time.Second, Multiplier: 4, MaxInterval: time.Minute}
		_, err := backoff.Retry(ctx, func() (struct{}, error) {
			_, err := p.store.Manifests.Get(ctx, g.repo, manifest)
			if err == nil {
				err = p.fill(ctx, g, manifest, nil)
			}
			if err != nil && !upstream.Temporary(err) {
				err = backoff.Permanent(err)
			}
			return struct{}{}, err
		}, backoff.WithMaxTries(completionAttempts), backoff.WithBackOff(pauses))
		if err == nil {
			p.completions.done.Add(key, losses)
		} else if ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) { // it may have been collected
			p.log.Warn("an image is not complete yet; the next pull tries again", "repository", g.repo, "digest", manifest, "error", err)
		}
	})
}

// fill stores all of a manifest, but of an index only the layers that these platforms run.
func (p *Cache) fill(ctx context.Context, g grant, top digest.Digest, platforms []ocispec.Platform) error {
	held := p.store.Holder()
	defer held.Release()
	c := completion{StoredRepository: graph.StoredRepository{Store: p.store, Name: g.repo}, cache: p, grant: g, blobs: semaphore.NewWeighted(parallelCompletionBlobs)}
	filter := graph.Filter{Platforms: platforms, ForClient: true, Only: []graph.Kind{graph.Child}, Hold: held.Hold}
	filter.OtherPlatform = c.deferIfScarce
	parts, root, err := walk(ctx, g.repo, graph.Found{Repository: c, Digest: top}, filter)
	if err != nil {
		return err
	}
	return cmp.Or(parts.CheckForeign(ctx, c.foreignLayer), graph.Copy(ctx, parts, c), root.Failure())
}

// completion is both ends of the copy that completes an image. It gets each part as a client
// would, so that the two share one download.
type completion struct {
	graph.StoredRepository
	cache *Cache
	grant grant
	blobs *semaphore.Weighted
}

func (c completion) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	if _, err := c.cache.byDigest(ctx, c.Name, d); err != nil {
		return nil, err
	}
	return c.StoredRepository.Manifest(ctx, d)
}

// deferIfScarce spends nothing that is scarce on a platform that no client has asked for.
func (c completion) deferIfScarce(ctx context.Context, d digest.Digest) error {
	if !c.cache.stores(ctx, c.Name, d) && (c.cache.countsManifests(c.Name) || c.grant.remote.Scarce(ctx, d)) {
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
	return c.grant.remote.BlobSize(ctx, blob.Digest)
}

// Record excuses no part.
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
	return c.cache.relay(c.grant, blob).Wait(ctx)
}

// Commit has nothing to do, since each manifest was served as it came.
func (completion) Commit(context.Context, *graph.Node) error { return nil }

// follow moves a tag to next, once that is complete for each platform that the old image is complete for.
func (p *Cache) follow(g grant, old storedTag, next *store.Manifest) {
	p.inBackground(storedTag{part{g.repo, next.Digest}, old.tag}, func(ctx context.Context) {
		err := p.moveTag(ctx, g, old, next)
		if err == nil || ctx.Err() != nil {
			return
		}
		if !errors.Is(err, store.ErrReserve) { // or clients can still have the new one streamed
			p.checks.Put(old, "", errIncomplete)
		}
		p.log.Warn("a moved tag keeps its old image", "repository", g.repo, "tag", old.tag, "error", err)
	})
}

var errIncomplete = errors.New("the tag's new image is not complete")

func (p *Cache) moveTag(ctx context.Context, g grant, old storedTag, next *store.Manifest) error {
	_, platforms, err := p.storedImages(ctx, old.part)
	if err != nil {
		return err
	}
	if err := p.fill(ctx, g, next.Digest, platforms); err != nil {
		return err
	}
	p.checks.Put(storedTag{part{g.repo, next.Digest}, old.tag}, next.Digest, nil)
	defer p.checks.Forget(old)
	return p.commit(ctx, g.repo, next, store.Tag{Name: old.tag, Rule: store.IfAt, From: old.digest}) // a sync may have set it meanwhile
}

// storedImages returns the images under a stored manifest, and the platforms of those that are complete.
func (p *Cache) storedImages(ctx context.Context, top part) (images []graph.Part, complete []ocispec.Platform, err error) {
	root := &graph.Root{Edge: graph.Edge{Repo: top.repo, Digest: top.digest}}
	g, err := graph.Walk(ctx, graph.Stored(p.store), []*graph.Root{root}, graph.Only(graph.Child))
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(root.To.Err, g.Check(ctx, graph.Served(p.store))); err != nil {
		return nil, nil, err
	}
	images = root.To.Images()
	if platform := root.To.ReadPlatform(ctx); platform != nil {
		images = []graph.Part{{Node: root.To, Platform: platform}}
	}
	for _, image := range images {
		if image.Complete() {
			complete = append(complete, *image.Platform)
		}
	}
	return images, complete, nil
}
