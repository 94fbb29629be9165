package mirror

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/mirror/internal/upstream"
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
	room *semaphore.Weighted

	// done spares each pull of a whole image a look at all its blobs. An entry holds only
	// while the store's count of losses is the same.
	done *lru.Cache[part, uint64]

	mu      sync.Mutex
	running map[storedTag]bool // with a tag if the work is to move it
}

func (c *completions) init() {
	c.room, c.running = semaphore.NewWeighted(parallelCompletions), map[storedTag]bool{}
	c.done, _ = lru.New[part, uint64](rememberedParts) // fails only for a size below 1
}

func (c *completions) has(key storedTag) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[key]
}

// inBackground starts work unless it is under way. With no room it is left to the next pull.
func (d *Demand) inBackground(key storedTag, work func(context.Context)) {
	c := &d.completions
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[key] || len(c.running) >= queuedCompletions {
		return
	}
	err := d.tasks.Go(func(ctx context.Context) {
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
func (d *Demand) complete(g grant, manifest digest.Digest) {
	key, losses := part{g.repo, manifest}, d.store.Losses()
	if then, ok := d.completions.done.Get(key); ok && then == losses {
		return
	}
	d.inBackground(storedTag{part: key}, func(ctx context.Context) {
		pauses := &backoff.ExponentialBackOff{InitialInterval: 2 * time.Second, Multiplier: 4, MaxInterval: time.Minute}
		_, err := backoff.Retry(ctx, func() (struct{}, error) {
			m, err := d.store.Manifest(ctx, g.repo, manifest)
			if err == nil {
				err = d.fill(ctx, g, m, nil)
			}
			if err != nil && !upstream.Temporary(err) {
				err = backoff.Permanent(err)
			}
			return struct{}{}, err
		}, backoff.WithMaxTries(completionAttempts), backoff.WithBackOff(pauses))
		if err == nil {
			d.completions.done.Add(key, losses)
		} else if ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) { // it may have been collected
			d.log.Warn("an image is not whole yet; the next pull tries again", "repository", g.repo, "digest", manifest, "error", err)
		}
	})
}

// fill stores all of m, but of an index only the layers that these platforms run.
func (d *Demand) fill(ctx context.Context, g grant, m *store.Manifest, platforms []ocispec.Platform) error {
	tree, err := imagetree.Load(ctx, m, func(ctx context.Context, child ocispec.Descriptor) (*store.Manifest, error) {
		if _, err := d.byDigest(ctx, g.repo, child.Digest); errors.Is(err, upstream.ErrNotFound) {
			return nil, nil // a registry may hold only some platforms of an index
		} else if err != nil {
			return nil, err
		}
		return d.store.Manifest(ctx, g.repo, child.Digest)
	})
	if err != nil {
		return err
	}
	tree.Keep(imagetree.RunOn(platforms, tree.Images()))
	missing, err := g.unserved(ctx, tree.Blobs())
	if err != nil || len(missing) == 0 {
		return err
	}
	defer d.store.Hold(m.Digests()...)()
	if err := d.completions.room.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.completions.room.Release(1)
	return each(missing, parallelCompletionBlobs, func(blob ocispec.Descriptor) error { return d.relay(g, blob).Wait(ctx) })
}

// follow moves a tag to next, once that is whole for each platform that the old image is whole for.
func (d *Demand) follow(g grant, old storedTag, next *store.Manifest) {
	d.inBackground(storedTag{part{g.repo, next.Digest}, old.tag}, func(ctx context.Context) {
		if err := d.moveTag(ctx, g, old, next); err != nil && ctx.Err() == nil {
			d.checks.Put(old, "", errNotWhole)
			d.log.Warn("a moved tag keeps its old image", "repository", g.repo, "tag", old.tag, "error", err)
		}
	})
}

var errNotWhole = errors.New("the tag's new image is not whole")

func (d *Demand) moveTag(ctx context.Context, g grant, old storedTag, next *store.Manifest) error {
	_, platforms, err := d.storedImages(ctx, old.part)
	if err != nil {
		return err
	}
	if err := d.fill(ctx, g, next, platforms); err != nil {
		return err
	}
	// A sync may have set the tag meanwhile.
	if current, err := d.store.Resolve(ctx, g.repo, old.tag); err == nil && current != old.digest {
		return nil
	}
	d.checks.Put(storedTag{part{g.repo, next.Digest}, old.tag}, next.Digest, nil)
	defer d.checks.Forget(old)
	return d.store.Tag(ctx, g.repo, old.tag, next.Digest)
}

// storedImages returns the images under a stored manifest, and the platforms of those that are whole.
func (d *Demand) storedImages(ctx context.Context, top part) (images []*imagetree.Node, whole []ocispec.Platform, err error) {
	local := source{core: d.core, repo: top.repo}
	m, err := d.store.Manifest(ctx, top.repo, top.digest)
	if err != nil {
		return nil, nil, err
	}
	tree, err := local.tree(ctx, m)
	if err != nil {
		return nil, nil, err
	}
	// A lone manifest tells its platform only in its config.
	if config, err := local.imageConfig(ctx, m); err == nil && config.OS != "" {
		tree.Descriptor.Platform = &config.Platform
	}
	for _, image := range tree.Images() {
		if missing, err := local.unserved(ctx, image.OwnBlobs()); err == nil && image.Manifest != nil && len(missing) == 0 {
			whole = append(whole, *image.Descriptor.Platform)
		}
	}
	return tree.Images(), whole, nil
}
